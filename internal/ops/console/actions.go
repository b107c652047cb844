package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/record"
)

// What these routes do for another replica is safe to repeat.
const (
	pauseRoute      = "console-pause"
	deadLetterRoute = "console-dead-letter"
)

var (
	errLocked     = errors.New("it has no CONSOLE_TOKEN or another one, and so changes nothing")
	errNotWaiting = errors.New("that record is not waiting after a failure; an attempt at it may be running")
)

// pause acts on this replica, or on the one whose client id is in the parameter replica.
func (c *Console) pause(paused bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		group, target := r.PathValue("group"), r.FormValue("replica")
		l := c.listener(group)
		if l == nil || target == "" || target == c.self() {
			answer(w, c.SetPaused(group, paused), http.StatusNotFound)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), askTimeout)
		defer cancel()
		known, err := c.knows(ctx, l, target)
		if err == nil && !known {
			http.Error(w, "that replica is not in the group", http.StatusNotFound)
			return
		} else if err == nil {
			err = c.order(ctx, target, pauseRoute, url.Values{"group": {group}, "paused": {strconv.FormatBool(paused)}})
		}
		answer(w, err, http.StatusBadGateway)
	}
}

func (c *Console) answerPause(ctx context.Context, query url.Values) (none struct{}, _ error) {
	if err := c.checkOrder(ctx, query); err != nil {
		return none, err
	}
	return none, c.SetPaused(query.Get("group"), query.Get("paused") == "true")
}

// place is where a record is.
type place struct {
	record.TopicPartition
	offset int64
}

func parsePlace(get func(string) string) (place, error) {
	partition, partitionErr := strconv.ParseInt(get("partition"), 10, 32)
	offset, offsetErr := strconv.ParseInt(get("offset"), 10, 64)
	if partitionErr != nil || offsetErr != nil {
		return place{}, errors.New("the partition and the offset must be numbers")
	}
	return place{record.TopicPartition{Topic: get("topic"), Partition: int32(partition)}, offset}, nil
}

// deadLetter passes the request on if another replica owns the partition.
func (c *Console) deadLetter(w http.ResponseWriter, r *http.Request) {
	l, unknown := c.find(r.PathValue("group"))
	p, err := parsePlace(r.PathValue)
	switch {
	case err != nil:
		answer(w, err, http.StatusBadRequest)
	case unknown != nil:
		answer(w, unknown, http.StatusNotFound)
	case l.engine.DeadLetter(p.TopicPartition, p.offset):
		w.WriteHeader(http.StatusNoContent)
	default:
		status, err := c.deadLetterOnOwner(r.Context(), l, p)
		answer(w, err, status)
	}
}

func (c *Console) deadLetterOnOwner(ctx context.Context, l *watched, p place) (status int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	report := l.engine.Report(ctx)
	i := slices.IndexFunc(report.Partitions, func(other engine.PartitionReport) bool { return other.TopicPartition == p.TopicPartition })
	if i < 0 && report.Unreachable == nil {
		return http.StatusNotFound, l.checkPlace(report.Partitions, p)
	} else if i < 0 || report.Partitions[i].Owner == "" || report.Partitions[i].Owner == c.clientID(l) {
		return http.StatusConflict, cmp.Or(report.Unreachable, errNotWaiting)
	}
	err := c.order(ctx, report.Partitions[i].Owner, deadLetterRoute, url.Values{
		"group": {l.Group}, "topic": {p.Topic}, "partition": {strconv.Itoa(int(p.Partition))}, "offset": {strconv.FormatInt(p.offset, 10)},
	})
	return http.StatusConflict, err
}

func (c *Console) answerDeadLetter(ctx context.Context, query url.Values) (none struct{}, _ error) {
	l := c.listener(query.Get("group"))
	p, err := parsePlace(query.Get)
	if err = cmp.Or(c.checkOrder(ctx, query), err); err == nil && (l == nil || !l.engine.DeadLetter(p.TopicPartition, p.offset)) {
		err = errNotWaiting
	}
	return none, err
}

// answer says that an action is done, or else why not with that status.
func answer(w http.ResponseWriter, err error, status int) {
	if _, is := errors.AsType[unanswered](err); is {
		status = http.StatusGatewayTimeout
	}
	if err != nil {
		http.Error(w, err.Error(), status)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}
