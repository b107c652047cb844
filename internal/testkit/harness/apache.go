package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// apache is a cluster run by scripts/kafka/kafka.sh.
type apache struct {
	dir       string
	bootstrap string
	release   func()
}

func startApache(dir string, o options) (*apache, error) {
	const portsPerCluster = 6
	port, release, err := reservePorts(portsPerCluster)
	if err != nil {
		return nil, err
	}
	a := &apache{dir: dir, release: release}
	args := []string{"--port", strconv.Itoa(port), "--brokers", strconv.Itoa(max(1, o.nodes))}
	for _, property := range o.properties {
		args = append(args, "--set", property)
	}
	if a.bootstrap, err = a.script("start", args...); err != nil {
		release()
		return nil, err
	}
	return a, nil
}

func (a *apache) addr() string { return a.bootstrap }

func (a *apache) start() error {
	_, err := a.script("start")
	return err
}

func (a *apache) stop() error {
	_, err := a.script("stop")
	return err
}

func (a *apache) kill() error {
	_, err := a.script("kill")
	return err
}

func (a *apache) destroy() error {
	defer a.release()
	_, err := a.script("destroy")
	return err
}

// script names this process as the owner, so that a test binary that panics
// or times out leaves no JVM behind.
func (a *apache) script(command string, args ...string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	args = append([]string{command, "--dir", a.dir, "--owner", strconv.Itoa(os.Getpid())}, args...)
	cmd := exec.Command(filepath.Join(root, "scripts", "kafka", "kafka.sh"), args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kafka.sh %s: %w\n%s", command, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// shared is the cluster of every test in this binary that needs no private
// one. The first such test starts it.
var shared struct {
	once    sync.Once
	cluster *apache
	err     error
}

func sharedApache() (*apache, error) {
	shared.once.Do(func() { shared.cluster, shared.err = startApache(filepath.Join(scratch, "kafka"), options{}) })
	return shared.cluster, shared.err
}

func destroySharedApache() error {
	if shared.cluster == nil {
		return nil
	}
	return shared.cluster.destroy()
}
