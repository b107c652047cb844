package app

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.uber.org/fx"
	"go.uber.org/zap/zapcore"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/ops/peer"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/shadow"
)

// settings are the variables that every service reads. docs/settings.md
// describes them.
type settings struct {
	Kafka            kafkaSettings
	Development      bool          `envconfig:"HEADWATER_DEVELOPMENT" default:"false"`
	Shadow           string        `envconfig:"HEADWATER_SHADOW"`
	ShadowCalls      string        `envconfig:"HEADWATER_SHADOW_CALLS"`
	HTTPAddr         string        `envconfig:"HTTP_ADDR" default:":8080"`
	ConsoleEnabled   bool          `split_words:"true" default:"true"`
	ConsoleToken     string        `split_words:"true" secret:"true"`
	PeerToken        string        `split_words:"true" secret:"true"`
	PeerAddr         string        `split_words:"true"`
	LogLevel         logLevel      `split_words:"true" default:"info"`
	LogFormat        string        `split_words:"true" default:"json"`
	ShutdownTimeout  time.Duration `split_words:"true" default:"25s"`
	CommitInterval   time.Duration `split_words:"true" default:"100ms"`
	Workers          int           `default:"64"`
	MaxInFlightBytes int           `split_words:"true" default:"67108864"`
	StateDir         string        `split_words:"true"`
	StateStandby     bool          `split_words:"true" default:"false"`
	StateWarmUp      time.Duration `split_words:"true" default:"10m"`
	StateCacheBytes  int           `split_words:"true" default:"134217728"`

	vars environ.Vars
	// explainGroup is empty unless the service is to explain a key.
	explainGroup string
	explainKey   []byte
	// shadow is nil in production, and until the modules are built.
	shadow *shadow.Run
	// rig is nil outside package listenertest.
	rig *topology.Rig
}

var (
	bearerToken = regexp.MustCompile(`^[!-~]{16,}$`)
	hostAndPort = regexp.MustCompile(`^[\w.:\[\]-]*$`)
)

type logLevel zapcore.Level

func (l *logLevel) Decode(text string) error {
	if (*zapcore.Level)(l).Set(strings.ToLower(text)) != nil {
		return errors.New("want debug, info, warn or error")
	}
	return nil
}

type settingsParams struct {
	fx.In

	Environment environment
	// Errors are those in the modules' own settings.
	Errors []error `group:"headwater.errors"`
}

func loadSettings(p settingsParams) (*settings, error) {
	s := &settings{vars: p.Environment.vars(), rig: p.Environment.Rig}
	c := checker(s.vars.Load("", s))
	s.Kafka.check(&c, s.vars)

	if s.HTTPAddr = strings.TrimSpace(s.HTTPAddr); strings.EqualFold(s.HTTPAddr, "off") {
		s.HTTPAddr = ""
	} else if _, _, err := net.SplitHostPort(s.HTTPAddr); err != nil {
		c.add("HTTP_ADDR", errors.New("want HOST:PORT, :PORT or off"))
	}
	c.token("CONSOLE_TOKEN", &s.ConsoleToken)
	c.token("PEER_TOKEN", &s.PeerToken)
	if s.PeerAddr = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(s.PeerAddr), "http://"), "/"); !hostAndPort.MatchString(s.PeerAddr) {
		c.add("PEER_ADDR", errors.New("want HOST or HOST:PORT"))
	}
	c.oneOf("LOG_FORMAT", &s.LogFormat, "json", "console")
	within(&c, "SHUTDOWN_TIMEOUT", s.ShutdownTimeout, time.Second, time.Hour)
	within(&c, "COMMIT_INTERVAL", s.CommitInterval, time.Millisecond, time.Minute)
	within(&c, "WORKERS", s.Workers, 1, 100_000)
	within(&c, "MAX_IN_FLIGHT_BYTES", s.MaxInFlightBytes, 1<<16, 1<<36)
	within(&c, "STATE_CACHE_BYTES", s.StateCacheBytes, 1<<20, 1<<40)
	within(&c, "STATE_WARM_UP", s.StateWarmUp, 0, 24*time.Hour)
	s.StateDir = strings.TrimSpace(s.StateDir)
	if cache, err := os.UserCacheDir(); s.StateDir == "" && err == nil {
		s.StateDir = filepath.Join(cache, "headwater", "state")
	}
	s.checkExplaining(&c)
	s.checkShadow(&c)

	if mistakes := slices.Concat(c, p.Errors); len(mistakes) > 0 {
		slices.SortFunc(mistakes, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
		return nil, badSettings(mistakes)
	}
	return s, nil
}

func (s *settings) engine(p parts, peers *peer.Peers) engine.Settings {
	onDisk := len(slices.DeleteFunc(slices.Clone(p.Listeners), func(l *plan.Listener) bool { return l.Disk == nil })) +
		len(slices.DeleteFunc(slices.Clone(p.Tables), func(t *plan.Table) bool { return t.Disk == nil }))
	var now clock.Clock = clock.Real{}
	if s.rig != nil {
		now = s.rig.Clock
	}
	return engine.Settings{
		Clock:              now,
		Peers:              peers,
		KIP848:             s.Kafka.GroupProtocol == kip848,
		SessionTimeout:     s.Kafka.SessionTimeout,
		TransactionTimeout: s.Kafka.TransactionTimeout,
		CommitInterval:     s.CommitInterval,
		ShutdownTimeout:    s.ShutdownTimeout,
		Workers:            s.Workers,
		MaxInFlightBytes:   s.MaxInFlightBytes,
		StateDir:           s.StateDir,
		Standby:            s.StateStandby,
		WarmUp:             s.StateWarmUp,
		StateCacheBytes:    s.StateCacheBytes / max(1, onDisk),
	}
}

// checker collects mistakes by variable name.
type checker []error

func (c *checker) add(name string, err error) { *c = append(*c, fmt.Errorf("%s: %w", name, err)) }

func (c *checker) token(name string, value *string) {
	if *value = strings.TrimSpace(*value); *value != "" && !bearerToken.MatchString(*value) {
		c.add(name, errors.New("want at least 16 ASCII characters, with no spaces"))
	}
}

// oneOf accepts a choice in any letter case, and leaves it in lower case.
func (c *checker) oneOf(name string, value *string, choices ...string) {
	if *value = strings.ToLower(strings.TrimSpace(*value)); !slices.Contains(choices, *value) {
		c.add(name, fmt.Errorf("want one of %s", strings.Join(choices, ", ")))
	}
}

func within[T cmp.Ordered](c *checker, name string, value, low, high T) {
	if value < low || value > high {
		c.add(name, fmt.Errorf("%v is not between %v and %v", value, low, high))
	}
}
