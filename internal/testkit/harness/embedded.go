package harness

import "github.com/headwater/headwater/internal/devkit/broker"

// embedded is a broker inside the test's process.
type embedded struct {
	config  broker.Config
	running *broker.Broker // nil while stopped
}

func (e *embedded) addr() string { return e.config.Listen }

func (e *embedded) start() (err error) {
	if e.running == nil {
		e.running, err = broker.Start(e.config)
	}
	return err
}

func (e *embedded) stop() error {
	if e.running != nil {
		e.running.Close()
		e.running = nil
	}
	return nil
}

// kill is stop: kfake drops its connections without warning either way.
func (e *embedded) kill() error { return e.stop() }
