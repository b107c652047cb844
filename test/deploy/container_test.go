package deploy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/headwater/headwater/internal/devkit/child"
)

// container is a pod's one container, as a local process.
type container struct {
	name    string
	process *child.Process
	logFile string
	// addr stands for the port that the pod would listen on in a network of its own.
	addr, port string

	startup, liveness, readiness probe
	started, ready               bool
	// killAt is zero until SIGTERM.
	killAt time.Time
}

func startContainer(pod *corev1.Pod, program string, env map[string]string, addr, dir string) (*container, error) {
	spec := pod.Spec.Containers[0]
	c := &container{
		name: pod.Name, logFile: filepath.Join(dir, string(pod.UID)), addr: addr,
		startup: probe{Probe: spec.StartupProbe}, liveness: probe{Probe: spec.LivenessProbe}, readiness: probe{Probe: spec.ReadinessProbe},
	}
	if port, ok := strings.CutPrefix(env["HTTP_ADDR"], ":"); ok {
		c.port, env["HTTP_ADDR"] = port, addr
	} else if env["HTTP_ADDR"] != "off" {
		return nil, fmt.Errorf("no probe could reach HTTP_ADDR=%q", env["HTTP_ADDR"])
	}
	cmd := exec.Command(program)
	for _, arg := range spec.Args {
		cmd.Args = append(cmd.Args, expand(arg, env))
	}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	log, err := os.Create(c.logFile)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // the child has its own descriptor
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	c.process, err = child.Start(cmd)
	return c, err
}

// sync signals and probes the process as the pod now requires, and returns the pod's phase.
func (c *container) sync(ctx context.Context, pod *corev1.Pod) (corev1.PodPhase, error) {
	if c.process.Exited() {
		c.ready = false
		code, err := c.process.Wait(ctx)
		if err == nil && (code != 0 || c.killAt.IsZero() && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways) {
			err = fmt.Errorf("it exited with code %d", code)
		}
		return corev1.PodSucceeded, err
	}
	switch {
	case pod.DeletionTimestamp == nil:
	case *pod.DeletionGracePeriodSeconds == 0: // a forced delete, which ends the process once the pod is gone
	case c.killAt.IsZero():
		c.killAt = time.Now().Add(time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second)
		_ = c.process.Signal(syscall.SIGTERM) // an exit is seen at the next sync
	case time.Now().After(c.killAt):
		c.process.Kill()
		return corev1.PodFailed, errors.New("it outlived its grace period")
	}
	return corev1.PodRunning, c.runProbes(pod.Spec.Containers[0].Ports)
}

func (c *container) runProbes(ports []corev1.ContainerPort) error {
	get := func(action *corev1.HTTPGetAction, timeout time.Duration) bool {
		port := action.Port.String()
		for _, declared := range ports {
			if declared.Name == port {
				port = fmt.Sprint(declared.ContainerPort)
			}
		}
		return port == c.port && answers("http://"+c.addr+action.Path, timeout)
	}
	if !c.started {
		var failed bool
		if c.started, failed = c.startup.run(get); failed {
			return errors.New("its startup probe failed")
		}
		return nil
	}
	if _, failed := c.liveness.run(get); failed && c.killAt.IsZero() {
		return errors.New("its liveness probe failed")
	}
	passed, failed := c.readiness.run(get)
	c.ready = passed || c.ready && !failed
	return nil
}

func (c *container) lastOutput() []byte {
	const shownBytes = 4 << 10
	text, _ := os.ReadFile(c.logFile)
	return text[max(0, len(text)-shownBytes):]
}

// probe keeps the schedule and the count of one probe. An absent one always passes.
type probe struct {
	*corev1.Probe
	due      time.Time
	failures int32
}

// run returns two falses when the probe is not due, or has failed less often than its threshold.
func (p *probe) run(get func(*corev1.HTTPGetAction, time.Duration) bool) (passed, failed bool) {
	if p.Probe == nil {
		return true, false
	}
	if time.Now().Before(p.due) {
		return false, false
	}
	p.due = time.Now().Add(time.Duration(p.PeriodSeconds) * time.Second)
	if get(p.HTTPGet, time.Duration(p.TimeoutSeconds)*time.Second) {
		p.failures = 0
		return true, false
	}
	p.failures++
	return false, p.failures >= p.FailureThreshold
}

func answers(url string, timeout time.Duration) bool {
	client := http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get(url)
	if err != nil {
		return false
	}
	_ = resp.Body.Close()
	return resp.StatusCode < http.StatusBadRequest
}
