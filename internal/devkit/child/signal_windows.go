package child

import (
	"os"

	"golang.org/x/sys/windows"
)

// signal sends Ctrl-Break to the child's process group, which a Go program sees as os.Interrupt.
func signal(p *os.Process, _ os.Signal) error {
	return windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(p.Pid))
}
