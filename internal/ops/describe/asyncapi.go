package describe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/cloudevent"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/binding"
)

type document struct {
	AsyncAPI string `json:"asyncapi"`
	Info     struct {
		Title   string `json:"title"`
		Version string `json:"version"`
	} `json:"info"`
	Channels   map[string]*channel   `json:"channels"`
	Operations map[string]*operation `json:"operations"`
	Components struct {
		Schemas map[string]*schema `json:"schemas"`
	} `json:"components"`

	service    Service
	schemas    schemas
	channelIDs map[string]string
}

type channel struct {
	// Address is null where only the running service knows it.
	Address     *string             `json:"address"`
	Description string              `json:"description,omitempty"`
	Messages    map[string]*message `json:"messages"`
}

type message struct {
	Name        string  `json:"name,omitempty"`
	Summary     string  `json:"summary,omitempty"`
	ContentType string  `json:"contentType"`
	Headers     *schema `json:"headers,omitempty"`
	Payload     *schema `json:"payload,omitempty"`
}

type operation struct {
	Action   string      `json:"action"`
	Channel  reference   `json:"channel"`
	Messages []reference `json:"messages"`
}

type reference struct {
	Ref string `json:"$ref"`
}

// AsyncAPI writes an AsyncAPI 3.0 document in JSON.
func (s Service) AsyncAPI(w io.Writer) error {
	doc := &document{AsyncAPI: "3.0.0", Channels: map[string]*channel{}, Operations: map[string]*operation{}, service: s, channelIDs: map[string]string{}}
	doc.Info.Title, doc.Info.Version = s.Name, s.Version
	doc.schemas = schemas{map[string]*schema{}, map[reflect.Type]string{}}
	doc.Components.Schemas = doc.schemas.byName
	for _, d := range s.listeners() {
		for _, route := range d.Routes {
			if route.Role != topology.Due {
				doc.addRoute(d, route)
			}
		}
		for _, o := range outlets(d) {
			doc.addOutlet("send", s.name(d.Group), o)
		}
	}
	for _, p := range s.producers() {
		if doc.addOutlet("send", "producer", *p.Writes); p.Reads != nil {
			doc.addOutlet("receive", "requester", *p.Reads)
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(doc)
}

func (doc *document) addRoute(d *topology.Declaration, route topology.Route) {
	s := doc.service
	m := doc.message(route.Param, route.Policy.Under(d.Policy).Formats)
	if route.Role == topology.ByValue {
		if m.Name = route.Value; d.TypeSource == nil {
			m.header(d.TypeHeader, route.Value, true)
		} else {
			m.Summary = fmt.Sprintf("A record whose %s is %q.", d.TypeName(), route.Value)
		}
	}
	for _, topic := range s.topics(d) {
		if route.Role == topology.DeadLetter {
			topic = s.outline(d).DeadLetters(topic, nil)
		}
		doc.add("receive", s.name(d.Group)+"."+route.Name, doc.channel(topic, d.Pattern != ""), m)
	}
}

func (doc *document) addOutlet(action, by string, o topology.Outlet) {
	m := doc.message(o.Type, o.Formats)
	for _, h := range o.Headers {
		// Not as a constant: an emit can replace it.
		m.header(h.Name, "", true)
	}
	if o.Structured {
		m = &message{Summary: "A CloudEvent in structured mode.", ContentType: cloudevent.StructuredJSON,
			Payload: &schema{Type: []string{"object"}, Properties: map[string]*schema{"data": cmp.Or(m.Payload, &schema{})}}}
	}
	doc.add(action, by+"."+action+"."+o.Type.String(), doc.channel(doc.service.name(o.Topic), false), m)
}

func (doc *document) add(action, name, channelID string, m *message) {
	channel := "#/channels/" + channelID
	id := reserve(doc.Operations, name)
	doc.Channels[channelID].Messages[id] = m
	doc.Operations[id] = &operation{action, reference{channel}, []reference{{channel + "/messages/" + id}}}
}

func (doc *document) channel(topic string, pattern bool) (id string) {
	if id = doc.channelIDs[topic]; id == "" {
		id = reserve(doc.Channels, topic)
		c := &channel{Description: "The topics named by " + topic, Messages: map[string]*message{}}
		if !pattern && plan.CheckTopic(topic) == nil {
			c.Address, c.Description = new(doc.service.Env.FullName(topic)), ""
		}
		doc.channelIDs[topic], doc.Channels[id] = id, c
	}
	return id
}

func (doc *document) message(t reflect.Type, formats plan.Formats) *message {
	parts, m := binding.PartsOf(t), &message{ContentType: "application/octet-stream"}
	for _, name := range slices.Sorted(maps.Keys(parts.Headers)) {
		m.header(name, "", parts.Headers[name])
	}
	byType := formats.Value == nil || formats.Value == codec.Default
	switch {
	case parts.Payload == nil || parts.Payload == reflect.TypeFor[[]byte]():
	case formats.Value == codec.Text || byType && parts.Payload == reflect.TypeFor[string]():
		m.ContentType, m.Payload = "text/plain", is("string")
	case formats.Value == codec.JSON || byType:
		m.ContentType, m.Payload = "application/json", doc.schemas.of(parts.Payload)
	}
	return m
}

func (m *message) header(name, value string, required bool) {
	if m.Headers == nil {
		m.Headers = &schema{Type: []string{"object"}, Properties: map[string]*schema{}}
	}
	m.Headers.Properties[name] = &schema{Type: []string{"string"}, Const: value}
	if required && !slices.Contains(m.Headers.Required, name) {
		m.Headers.Required = append(m.Headers.Required, name)
	}
}

var unfit = regexp.MustCompile(`[^\w.-]+`)

// reserve takes a free key like that name, which needs no escaping in a reference.
func reserve[T any](taken map[string]*T, name string) string {
	name = unfit.ReplaceAllString(name, "_")
	key := name
	for n := 2; taken[key] != nil; n++ {
		key = fmt.Sprint(name, "-", n)
	}
	taken[key] = new(T)
	return key
}
