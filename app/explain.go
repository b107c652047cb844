package app

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.uber.org/dig"
	"go.uber.org/multierr"

	"github.com/headwater/headwater/internal/plan/topology"
)

// explain words an error from building the app for the author of its modules.
func explain(err error) error {
	if m, ok := errors.AsType[topology.ConfigError](dig.RootCause(err)); ok {
		return m.Err
	}
	switch twice := providedTwice(err); {
	case twice == "*zap.Logger":
		return errors.New("the app provides a *zap.Logger; to use your own for all its lines, pass it to app.Run with fx.Replace or fx.Decorate")
	case strings.HasPrefix(twice, "listener.Producer["):
		return fmt.Errorf("%s is declared twice: declare its further topics with listener.AlsoProduces, and choose among them with its method To", twice)
	}
	if match := missing.FindStringSubmatch(dig.RootCause(err).Error()); match != nil && declarations[match[1]] != "" {
		arguments := importPath.ReplaceAllString(match[2], "")
		return fmt.Errorf("a constructor takes a %s%s, which nothing declares for it: add %s", match[1], arguments, strings.Replace(declarations[match[1]], "[]", arguments, 1))
	}
	return errors.Join(multierr.Errors(err)...)
}

// missing matches the first type that dig lacks, if it is generic.
var missing = regexp.MustCompile(`^missing types?:\s*(?:- )?(\w+\.\w+)(\[[^\s;]*\])`)

var importPath = regexp.MustCompile(`[\w.~-]+/`)

// declarations say how to get each type that is injected. The brackets stand for its arguments.
var declarations = map[string]string{
	"state.Value":        "state.Keep[] to its listener.For",
	"state.Map":          "state.KeepMap[] to its listener.For",
	"state.Windows":      "state.KeepWindows[] to its listener.For",
	"state.Timers":       "state.KeepTimers[] to its listener.For",
	"listener.Output":    "listener.Emits[] to its listener.For",
	"state.Table":        "state.ReadTable[] to app.Run",
	"listener.Producer":  "listener.Produces[] to app.Run",
	"listener.Requester": "listener.Requests[] to app.Run",
}

// conflict matches dig's text, as its errors have no exported types.
var conflict = regexp.MustCompile(`cannot provide ([^:]+) from \S+: already provided`)

// providedTwice names the type that err says has two constructors, or is "".
func providedTwice(err error) string {
	if err == nil {
		return ""
	}
	if match := conflict.FindStringSubmatch(err.Error()); match != nil {
		return match[1]
	}
	return ""
}
