package environ

import (
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"text/template"

	"github.com/kelseyhightower/envconfig"
)

// Variable describes a setting. It never holds the value that is set.
type Variable struct {
	Name, Default, Description string
	Required, Secret           bool
}

// List returns the variables that fill a struct of that type.
func List(prefix string, t reflect.Type) (all []Variable, err error) {
	err = each(prefix, reflect.New(t).Interface(), func(name string, _ reflect.Value, tags reflect.StructTag) {
		v := Variable{Name: name, Default: tags.Get("default"), Description: tags.Get("desc")}
		v.Required, _ = strconv.ParseBool(tags.Get("required"))
		v.Secret, _ = strconv.ParseBool(tags.Get("secret"))
		all = append(all, v)
	})
	return all, err
}

func each(prefix string, target any, visit func(name string, field reflect.Value, tags reflect.StructTag)) error {
	// A usage template is the only way to envconfig's list of variables.
	usage := template.Must(template.New("").Funcs(template.FuncMap{"visit": func(name string, field reflect.Value, tags reflect.StructTag) string {
		visit(name, field, tags)
		return ""
	}}).Parse("{{range .}}{{visit .Key .Field .Tags}}{{end}}"))
	if err := envconfig.Usaget(strings.TrimSuffix(prefix, "_"), target, io.Discard, usage); err != nil {
		return fmt.Errorf("settings %T: %w", target, err)
	}
	return nil
}
