package pgserver

import (
	"context"
	"errors"
	"fmt"
)

// Standby copies the server, and starts the copy as a standby that streams from an address: the
// server's own, or a proxy's. `SELECT pg_promote()` promotes it.
func (s *Server) Standby(ctx context.Context, addr, from string) (*Server, error) {
	standby := &Server{Addr: addr, bin: s.bin, settings: s.settings}
	if err := standby.makeDir(); err != nil {
		return nil, err
	}
	out, err := standby.command("pg_basebackup", "--dbname", (&Server{Addr: from}).URL("postgres"), "--write-recovery-conf", "--checkpoint=fast", "--no-sync").CombinedOutput()
	if err != nil {
		err = fmt.Errorf("pg_basebackup: %w\n%s", err, out)
	} else if err = standby.Start(ctx); err == nil {
		return standby, nil
	}
	return nil, errors.Join(err, standby.Destroy(ctx))
}
