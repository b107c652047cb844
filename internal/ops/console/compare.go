package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/ops/comparison"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

const (
	compareTimeout = 3 * time.Minute
	// These bound what a difference takes on the page.
	shownPaths, shownBytes = 10, 300
)

// forTheConsole keeps a comparison small beside the replica's own work. The command line goes further.
var forTheConsole = comparison.Options{Wait: 30 * time.Second, Settle: 4 * time.Second, Show: 5, MaxOffsets: 400_000, MaxKept: 5_000}

// compared is one output's comparison.
type compared struct {
	comparison.Result
	First []difference `json:"first"`
	// Typed is set if values were read as the output's Go type, which hides the fields that this build lacks.
	Typed bool `json:"typed"`
}

type difference struct {
	comparison.Difference
	// More counts the paths that Changes leaves out.
	More int `json:"more"`
}

func (c *Console) compareShadow(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Ignore []string `json:"ignore"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&asked); err != nil {
		http.Error(w, "want JSON with the paths to ignore", http.StatusBadRequest)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), compareTimeout)
	defer cancel()
	defer context.AfterFunc(c.polls.open, cancel)()
	name := r.PathValue("name")
	if len(c.listeners) == 0 || !slices.Contains(c.shadowNames(ctx), name) {
		http.Error(w, "this service has no shadow of that name", http.StatusNotFound)
		return
	} else if !c.comparing.TryLock() {
		http.Error(w, "this replica is busy with another comparison; try again when that has ended", http.StatusConflict)
		return
	}
	defer c.comparing.Unlock()
	switch all, err := c.compare(ctx, name, asked.Ignore); {
	case errors.Is(err, comparison.ErrPath):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		http.Error(w, fmt.Sprintf("the comparison did not end within %v, and was given up; the command headwater shadow compare has no such limit", compareTimeout), http.StatusGatewayTimeout)
	case err != nil:
		http.Error(w, kafka.Explain(err).Error(), http.StatusBadGateway)
	default:
		WriteJSON(w, all)
	}
}

// compare goes through the clusters that the listeners read or write.
func (c *Console) compare(ctx context.Context, name string, ignore []string) ([]compared, error) {
	clusters := map[string]bool{}
	for _, l := range c.listeners {
		for _, topic := range append([]string{l.Home()}, l.Outputs...) {
			on, _ := plan.SplitTopic(topic)
			clusters[on] = true
		}
	}
	all := []compared{}
	for _, on := range slices.Sorted(maps.Keys(clusters)) {
		some, err := c.compareOn(ctx, on, name, ignore)
		if all = append(all, some...); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (c *Console) compareOn(ctx context.Context, cluster, name string, ignore []string) (all []compared, _ error) {
	view := c.viewOf(ctx, cluster)
	topics, err := shadowTopics(ctx, view)
	if err != nil {
		return nil, err
	}
	s := comparison.Shadow{Name: name, Topics: topics[name], Naming: c.listeners[0].Naming}
	for _, l := range c.listenersOn(cluster) {
		// Without its partitions, a side that is behind would seem to lack records.
		if s.Groups = append(s.Groups, l.Group); len(view.Inputs[l.Group]) == 0 {
			return nil, fmt.Errorf("the partitions of group %s are not known yet; its card says why", l.Group)
		}
	}
	values := typedValues{outlets: c.Outlets, cluster: cluster, prefix: view.Prefix, used: map[string]bool{}}
	options := forTheConsole
	options.Ignore, options.Decode = ignore, values.decode
	results, err := s.Compare(ctx, view, options)
	for _, result := range results {
		shown := compared{Result: result, First: []difference{}, Typed: values.used[result.Topic]}
		for _, d := range result.First {
			shown.First = append(shown.First, printableDifference(d))
		}
		shown.Topic = strings.TrimPrefix(cluster+"/", "/") + view.Full(result.Topic)
		all = append(all, shown)
	}
	return all, err
}

func printableDifference(d comparison.Difference) difference {
	more := max(0, len(d.Changes)-shownPaths)
	d.Key, d.Changes = printable([]byte(d.Key), shownBytes), append([]comparison.Change{}, d.Changes[:len(d.Changes)-more]...)
	for i := range d.Changes {
		for _, text := range []*string{&d.Changes[i].Path, &d.Changes[i].Before, &d.Changes[i].After} {
			*text = printable([]byte(*text), shownBytes)
		}
	}
	return difference{d, more}
}

// typedValues reads one cluster's outputs in the formats that the service writes them in.
type typedValues struct {
	outlets         []topology.Outlet
	cluster, prefix string
	// used has the topics of which a value was read so.
	used map[string]bool
}

// decode leaves a value as it is if that is JSON, or if its topic does not take exactly one type.
func (v typedValues) decode(topic string, r *record.Record) (key, value []byte, _ error) {
	var outlet *topology.Outlet
	for i, o := range v.outlets {
		if on, local := plan.SplitTopic(o.Topic); on != v.cluster || local != topic {
			continue
		} else if outlet != nil && outlet.Type != o.Type {
			return r.Key, r.Value, nil
		}
		outlet = &v.outlets[i]
	}
	if outlet == nil || outlet.Formats.Value == nil || r.Value == nil || json.Valid(r.Value) {
		return r.Key, r.Value, nil
	}
	value, err := asJSON(outlet.Formats.Value, outlet.Type, codec.Place{Topic: v.prefix + topic, Headers: r.Headers}, r.Value)
	if err == nil {
		v.used[topic] = true
		return r.Key, value, nil
	} else if failure.Of(err).Kind == failure.Unavailable {
		return nil, nil, err
	}
	return r.Key, r.Value, nil
}
