package cloudevent

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"github.com/headwater/headwater/internal/record"
)

var attributeName = regexp.MustCompile(`^[a-z0-9]+$`)

// Complete makes a record an event in binary mode. It adds the version, and an id, the
// time and the content type where those are missing.
func Complete(out *record.Out, now time.Time, contentType string) error {
	r := &record.Record{Headers: slices.Clip(out.Headers)}
	if len(r.Header(TypeHeader)) == 0 || len(r.Header(Prefix+"source")) == 0 {
		return errors.New("a CloudEvent needs a type and a source")
	}
	for _, h := range r.Headers {
		if name, ok := strings.CutPrefix(h.Name, Prefix); ok && (!attributeName.MatchString(name) || name == "data" || !utf8.Valid(h.Value)) {
			return fmt.Errorf("the header %.100q is no CloudEvents attribute: want a name of lower-case letters and digits, and text as its value", h.Name)
		}
	}
	for _, usual := range [][2]string{{"specversion", "1.0"}, {"id", uuid.NewString()}, {"time", now.UTC().Format(time.RFC3339Nano)}} {
		if len(r.Header(Prefix+usual[0])) == 0 {
			r.Headers = append(r.Headers, record.Header{Name: Prefix + usual[0], Value: []byte(usual[1])})
		}
	}
	if out.Headers = r.Headers; out.Value != nil && mediaType(out.Headers) == "" {
		out.Headers = append(out.Headers, record.Header{Name: ContentTypeHeader, Value: []byte(contentType)})
	}
	return nil
}

// Structure puts an event that is in binary mode into structured mode. A tombstone stays
// as it is, because it must have no value.
func Structure(out *record.Out) (err error) {
	if out.Value == nil {
		return nil
	}
	members := map[string]any{}
	for _, h := range out.Headers {
		if isContentType(h) {
			members["datacontenttype"] = string(h.Value)
		} else if name, ok := strings.CutPrefix(h.Name, Prefix); ok && h.Value != nil {
			members[name] = string(h.Value)
		}
	}
	switch media := mediaType(out.Headers); {
	case isJSON(media) && json.Valid(out.Value):
		members["data"] = json.RawMessage(out.Value)
	case strings.HasPrefix(media, "text/") && !isJSON(media) && utf8.Valid(out.Value):
		members["data"] = string(out.Value)
	default:
		members["data_base64"] = base64.StdEncoding.EncodeToString(out.Value)
	}
	out.Headers = append(slices.DeleteFunc(slices.Clone(out.Headers), isAttribute), record.Header{Name: ContentTypeHeader, Value: []byte(StructuredJSON)})
	out.Value, err = json.Marshal(members)
	return err
}
