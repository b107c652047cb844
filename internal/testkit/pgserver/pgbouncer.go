package pgserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// PgBouncer starts one in transaction mode before the server, with further NAME=VALUE settings.
// It cannot be started again once it is stopped.
func (s *Server) PgBouncer(ctx context.Context, addr string, settings ...string) (*Server, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer"
	}
	pooler := &Server{Addr: addr}
	if err := pooler.makeDir(); err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(addr)
	toHost, toPort, _ := net.SplitHostPort(s.Addr)
	file := filepath.Join(pooler.dir, "pgbouncer.ini")
	text := fmt.Sprintf("[databases]\npostgres = host=%s port=%s user=postgres\n[pgbouncer]\nlisten_addr=%s\nlisten_port=%s\n"+
		"unix_socket_dir=\nauth_type=any\npool_mode=transaction\n%s\n", toHost, toPort, host, port, strings.Join(settings, "\n"))
	if err = os.WriteFile(file, []byte(text), 0o644); err == nil {
		err = pooler.run(ctx, pooler.unprivileged(program, file))
	}
	if err != nil {
		return nil, errors.Join(err, pooler.Destroy(ctx))
	}
	return pooler, nil
}
