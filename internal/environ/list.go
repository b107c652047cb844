package environ

import (
	"reflect"
	"strconv"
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
