package child

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

// Process is a started child.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// Start runs cmd in a process group of its own, so that a terminal's Ctrl-C
// reaches only the parent. On Linux the kernel kills it when the parent dies.
func Start(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = attributes()
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error, 1)
	go func() {
		// The death signal follows the thread that forked, not the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome is in cmd.ProcessState
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends sig, or returns os.ErrProcessDone. On Windows any signal asks the process to stop.
func (p *Process) Signal(sig os.Signal) error { return signal(p.cmd.Process, sig) }

// Exited reports whether the process has ended and its output is complete.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait returns the exit code, which is -1 if a signal ended the process.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.done:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("process %d is still running: %w", p.Pid(), context.Cause(ctx))
	}
}

// Kill sends SIGKILL and waits for the end. The process may have ended already.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only when it is gone
	<-p.done
}
