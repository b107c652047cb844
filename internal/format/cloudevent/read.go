// Package cloudevent converts between the two content modes of CloudEvents on Kafka. In
// binary mode the attributes are headers and the data is the value. In structured mode
// the value is a JSON object that holds both.
//
// It may import record and jsonobject.
package cloudevent

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/format/jsonobject"
	"github.com/headwater/headwater/internal/record"
)

// The headers of binary mode.
const (
	Prefix            = "ce_"
	TypeHeader        = Prefix + "type"
	ContentTypeHeader = "content-type"
)

// StructuredJSON is the content type of structured mode.
const StructuredJSON = "application/cloudevents+json"

func isContentType(h record.Header) bool { return strings.EqualFold(h.Name, ContentTypeHeader) }

// mediaType returns a record's content type in lower case, without parameters.
func mediaType(headers []record.Header) string {
	for _, h := range slices.Backward(headers) {
		if isContentType(h) {
			return bare((&record.Record{Headers: headers}).HeaderText(h.Name))
		}
	}
	return ""
}

func bare(contentType []byte) string {
	media, _, _ := bytes.Cut(contentType, []byte(";"))
	return strings.ToLower(string(bytes.TrimSpace(media)))
}

func isJSON(media string) bool {
	return media == "" || strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json")
}

// envelope is what is needed of a structured event.
type envelope struct {
	version, eventType, contentType, data, base64 []byte
}

// open returns nil for a record that is not a structured event. Many producers write one
// without its content type, so a JSON object with a specversion counts too.
func open(r *record.Record, attribute func(name, value []byte)) (*envelope, error) {
	media := mediaType(r.Headers)
	declared := strings.HasPrefix(media, "application/cloudevents")
	if r.Value == nil || !declared && r.Header(TypeHeader) != nil {
		return nil, nil
	} else if declared && media != StructuredJSON {
		return nil, fmt.Errorf("the CloudEvents format %.100q is not supported; only %s is", media, StructuredJSON)
	}
	e := &envelope{}
	err := jsonobject.Members(r.Value, func(name, value []byte) { e.take(name, value, attribute) })
	switch {
	case err == nil && e.version != nil:
		return e, nil
	case err == nil && declared:
		return nil, errors.New("the CloudEvent has no specversion")
	case declared || bytes.Contains(r.Value, []byte(`"specversion"`)):
		return nil, err
	}
	return nil, nil
}

func (e *envelope) take(name, value []byte, attribute func(name, value []byte)) {
	switch string(name) {
	case "data":
		e.data = value
		return
	case "data_base64":
		e.base64 = jsonobject.Text(value)
		return
	case "datacontenttype":
		e.contentType = jsonobject.Text(value)
		return
	case "specversion":
		e.version = jsonobject.Text(value)
	case "type":
		e.eventType = jsonobject.Text(value)
	}
	attribute(name, value)
}

// Type returns that of an event in either mode, or nil.
func Type(r *record.Record) ([]byte, error) {
	e, err := open(r, func(_, _ []byte) {})
	if e == nil {
		return r.HeaderText(TypeHeader), err
	}
	return e.eventType, nil
}

// Binary returns a structured event as it would be in binary mode, and any other record
// as it is. The result shares the record's bytes.
func Binary(r *record.Record) (*record.Record, error) {
	var attributes []record.Header
	e, err := open(r, func(name, value []byte) {
		attributes = append(attributes, record.Header{Name: Prefix + string(name), Value: jsonobject.Text(value)})
	})
	if e == nil {
		return r, err
	}
	if e.contentType != nil {
		attributes = append(attributes, record.Header{Name: ContentTypeHeader, Value: e.contentType})
	}
	event := *r
	event.Headers = append(slices.DeleteFunc(slices.Clone(r.Headers), isAttribute), attributes...)
	event.Value, err = e.value()
	return &event, err
}

func isAttribute(h record.Header) bool { return strings.HasPrefix(h.Name, Prefix) || isContentType(h) }

// value is nil for an event without data.
func (e *envelope) value() ([]byte, error) {
	text := jsonobject.Text(e.data)
	switch {
	case e.base64 != nil && text != nil:
		return nil, errors.New("the CloudEvent has both data and data_base64")
	case e.base64 != nil:
		data, err := base64.StdEncoding.AppendDecode([]byte{}, e.base64)
		if err != nil {
			return nil, fmt.Errorf("the CloudEvent's data_base64: %w", err)
		}
		return data, nil
	case text != nil && isJSON(bare(e.contentType)):
		return e.data, nil
	}
	return text, nil
}
