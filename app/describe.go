package app

import (
	"errors"
	"os"
	"reflect"
	"strconv"
	"strings"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/kafka/connection"
	"github.com/headwater/headwater/internal/ops/describe"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/shadow"
)

// errDescribed ends the building of an app that has only been asked to describe itself.
var errDescribed = errors.New("the service has described itself")

type allDeclared struct {
	fx.In

	All    []topology.Declared `group:"headwater.declared"`
	Topics []topology.Topic    `group:"headwater.topics"`
	Schema topology.Schema     `optional:"true"`
}

// describeIfAsked comes before the modules, so none of their constructors runs.
func describeIfAsked(env environment, declared allDeclared) error {
	vars := env.vars()
	what, asked := vars["HEADWATER_DESCRIBE"]
	// `headwater explain` sets it for releases that cannot explain, which so refuse to run.
	if !asked || what == shadow.Explaining && vars[shadow.ExplainGroupVariable] != "" {
		return nil
	}
	naming, mistakes := plan.LoadNaming(vars)
	if len(mistakes) > 0 {
		return badSettings(mistakes)
	}
	if err := writeDescription(declared.service(vars, naming), declared.Schema, strings.ToLower(strings.TrimSpace(what))); err != nil {
		return topology.ConfigError{Err: err}
	}
	return errDescribed
}

func (declared allDeclared) service(vars environ.Vars, naming plan.Naming) describe.Service {
	return describe.Service{
		Name: programName(), Version: buildVersion(), Topics: declared.Topics,
		Env: &topology.Environment{Vars: vars, Naming: naming, Prefix: strings.TrimSpace(vars["KAFKA_PREFIX"])},
		Declared: append(declared.All,
			topology.Declared{Settings: &topology.Settings{Type: reflect.TypeFor[settings]()}},
			topology.Declared{Settings: &topology.Settings{Prefix: "KAFKA", Type: reflect.TypeFor[plan.Naming]()}},
			topology.Declared{Settings: &topology.Settings{Prefix: "KAFKA", Type: reflect.TypeFor[connection.Settings]()}}),
	}
}

func writeDescription(service describe.Service, schema topology.Schema, what string) (err error) {
	switch what {
	case "settings":
		return service.Settings(os.Stdout)
	case "topology":
		return service.Topology(os.Stdout)
	case "asyncapi":
		return service.AsyncAPI(os.Stdout)
	case "sql":
		return writeSchema(schema, service.Env.Vars["DATABASE_URL"])
	}
	kafka, strimzi := strings.CutPrefix(what, "strimzi:")
	if what != "access" && (!strimzi || kafka == "") {
		return errors.New("HEADWATER_DESCRIBE: want one of settings, topology, asyncapi, sql, access, or strimzi:NAME with the name of the Kafka resource")
	}
	if service.Kafka, err = topicSettings(service.Env); err != nil {
		return err
	}
	if service.Console = consoleRights(service.Env.Vars); strimzi {
		return service.Strimzi(os.Stdout, kafka)
	}
	return service.Access(os.Stdout)
}

// topicSettings leaves out the connections, whose files need not be at hand.
func topicSettings(env *topology.Environment) (cluster.Settings, error) {
	var k kafkaSettings
	c := checker(env.Vars.Load("KAFKA", &k))
	if k.checkTopics(&c); len(c) > 0 {
		return cluster.Settings{}, badSettings(c)
	}
	topics := k.topics()
	development, _ := strconv.ParseBool(strings.TrimSpace(env.Vars["HEADWATER_DEVELOPMENT"]))
	topics.AwaitInputs = !development
	return topics, nil
}

// consoleRights does not read the token, whose file need not be at hand.
func consoleRights(vars environ.Vars) describe.Console {
	enabled, err := strconv.ParseBool(strings.TrimSpace(vars["CONSOLE_ENABLED"]))
	enabled = enabled || err != nil
	return describe.Console{Counts: enabled, Replays: enabled && vars["CONSOLE_TOKEN"]+vars["CONSOLE_TOKEN_FILE"] != ""}
}
