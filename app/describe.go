package app

import (
	"errors"
	"io"
	"os"
	"reflect"
	"strings"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/kafka/connection"
	"github.com/headwater/headwater/internal/observe/describe"
	"github.com/headwater/headwater/internal/topology"
)

// errDescribed ends the building of an app that has only been asked to describe itself.
var errDescribed = errors.New("the service has described itself")

type sketches struct {
	fx.In

	All []topology.Sketch `group:"headwater.sketches"`
}

// describeIfAsked is the first thing that fx runs, so no constructor of the modules does.
func describeIfAsked(env environment, declared sketches) error {
	vars := env.vars()
	what, asked := vars["HEADWATER_DESCRIBE"]
	if !asked {
		return nil
	}
	service := describe.Service{
		Name: programName(), Version: buildVersion(),
		Env: &topology.Environment{Vars: vars, Prefix: strings.TrimSpace(vars["KAFKA_PREFIX"])},
		Sketches: append(declared.All,
			topology.Sketch{Settings: &topology.Settings{Type: reflect.TypeFor[settings]()}},
			topology.Sketch{Settings: &topology.Settings{Prefix: "KAFKA", Type: reflect.TypeFor[connection.Settings]()}}),
	}
	write := map[string]func(io.Writer) error{
		"settings": service.Settings, "topology": service.Topology, "asyncapi": service.AsyncAPI,
	}[strings.ToLower(strings.TrimSpace(what))]
	if write == nil {
		return topology.Mistake{Err: errors.New("HEADWATER_DESCRIBE: want one of settings, topology, asyncapi")}
	}
	if err := write(os.Stdout); err != nil {
		return topology.Mistake{Err: err}
	}
	return errDescribed
}
