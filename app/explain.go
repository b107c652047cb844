package app

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.uber.org/dig"
	"go.uber.org/multierr"

	"github.com/headwater/headwater/internal/topology"
)

// explain words an error from building the app for the author of its modules.
func explain(err error) error {
	if m, ok := errors.AsType[topology.Mistake](dig.RootCause(err)); ok {
		return m.Err
	}
	switch twice := providedTwice(err); {
	case twice == "*zap.Logger":
		return errors.New("the app provides a *zap.Logger; to use your own for all its lines, pass it to app.Run with fx.Replace or fx.Decorate")
	case strings.HasPrefix(twice, "listener.Producer["):
		return fmt.Errorf("%s is declared twice: declare its further topics with listener.AlsoProduces, and choose among them with its method To", twice)
	}
	return errors.Join(multierr.Errors(err)...)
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
