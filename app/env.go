package app

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Settings lets constructors take a T, a struct filled from the environment as
// envconfig's tags say (envconfig, default, required, split_words, ignored).
// With the prefix "BILLING", the field Currency is read from BILLING_CURRENCY.
//
// A field tagged secret:"true" can also come from the file that NAME_FILE
// points to, such as a mounted Kubernetes Secret.
//
// An empty variable counts as unset. If T has a method Validate() error, it is
// called too. All mistakes in all settings are reported together, before any
// constructor runs.
//
// Unlike in envconfig, only the prefixed name is read, and an error never shows a value. A map is
// key:value pairs separated by commas, each split at its first colon, or else a JSON object.
// A secret's file loses its last line ending.
func Settings[T any](prefix string) fx.Option {
	type loaded struct {
		fx.Out

		Value  T
		Errors []error `group:"headwater.errors,flatten"`
	}
	declared := topology.Declared{Settings: &topology.Settings{Prefix: prefix, Type: reflect.TypeFor[T]()}}
	return fx.Options(fx.Supply(fx.Annotate(declared, fx.ResultTags(topology.DeclaredGroup))), fx.Provide(func(env environment) loaded {
		var out loaded
		out.Errors = env.vars().Load(prefix, &out.Value)
		if v, ok := any(&out.Value).(interface{ Validate() error }); ok && len(out.Errors) == 0 {
			if err := v.Validate(); err != nil {
				out.Errors = []error{fmt.Errorf("%T: %w", out.Value, err)}
			}
		}
		return out
	}))
}

// Env overrides environment variables for this app alone, which suits tests and
// command-line flags. Two calls must not set the same variable.
func Env(vars map[string]string) fx.Option {
	return fx.Supply(fx.Annotate(vars, fx.ResultTags(`group:"headwater.env"`)))
}

type environment struct {
	fx.In

	Overrides []map[string]string `group:"headwater.env"`
	// Rig is nil outside package listenertest.
	Rig *topology.Rig `optional:"true"`
}

func (e environment) vars() environ.Vars {
	if e.Rig != nil {
		return environ.Read(append([]map[string]string{e.Rig.Env}, e.Overrides...)...)
	}
	return environ.Read(e.Overrides...)
}

func newEnvironment(s *settings) *topology.Environment {
	return &topology.Environment{Vars: s.vars, Development: s.Development, Prefix: s.Kafka.Prefix, Naming: s.Kafka.naming, Owners: map[*plan.Store]topology.Owner{}}
}

func badSettings(mistakes []error) error {
	lines := make([]string, len(mistakes))
	for i, err := range mistakes {
		lines[i] = "\n  " + err.Error()
	}
	return topology.ConfigError{Err: errors.New("bad settings:" + strings.Join(lines, ""))}
}
