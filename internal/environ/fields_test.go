package environ

import (
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kelseyhightower/envconfig"
)

type Embedded struct{ Shared int }

type unexported struct{ Hidden int }

func TestVariablesAreThoseOfEnvconfig(t *testing.T) {
	type nested struct {
		Host     string
		MaxConns int `split_words:"true"`
	}
	type settings struct {
		Embedded
		unexported
		PlainName                                          string
		DueIn, TLSCAFile, HTTP2Addr, UserID, AB, A, AÄbC9d string `split_words:"true"`
		Snake_Case                                         string `split_words:"true"` //nolint:revive,staticcheck // Users may name a field so.
		Renamed                                            string `envconfig:"other_name" split_words:"true"`
		Skipped                                            string `ignored:"true"`
		ReadPool                                           nested `split_words:"true"`
		Aliased                                            nested `envconfig:"db"`
		Missing                                            *nested
		Optional                                           *int
		Twice                                              **nested
		At                                                 time.Time
		Link                                               *url.URL
		List                                               []nested
	}
	for _, prefix := range []string{"", "shop"} {
		var want, got strings.Builder
		if err := envconfig.Usagef(prefix, new(settings), &want, "{{range .}}{{.Key}} {{.Field.Type}} {{.Tags}}\n{{end}}"); err != nil {
			t.Fatal(err)
		}
		err := each(prefix, new(settings), func(name string, field reflect.Value, tags reflect.StructTag) {
			fmt.Fprintln(&got, name, field.Type(), tags)
		})
		if err != nil || got.String() != want.String() {
			t.Errorf("got %v and\n%s\nwant\n%s", err, &got, &want)
		}
	}
	if each("", new(int), nil) == nil || each("", settings{}, nil) == nil {
		t.Error("what is not a pointer to a struct was taken")
	}
}
