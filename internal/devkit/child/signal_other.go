//go:build !windows

package child

import "os"

func signal(p *os.Process, sig os.Signal) error { return p.Signal(sig) }
