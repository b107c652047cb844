// Package pgserver runs a PostgreSQL server on a loopback address, from the programs that are
// installed: on the PATH, or where Debian puts them.
//
// Only tests and benchmarks may import it.
package pgserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/headwater/headwater/internal/devkit/child"
)

// nobody runs the server for root, whom PostgreSQL refuses.
const nobody = 65534

// Server belongs to one goroutine, but for URL and Exec.
type Server struct {
	// Addr is where it listens.
	Addr     string
	bin, dir string
	settings []string
	process  *child.Process
}

// New makes an empty server with further NAME=VALUE settings, and starts it.
func New(ctx context.Context, addr string, settings ...string) (s *Server, err error) {
	s = &Server{Addr: addr, settings: settings}
	if s.bin, err = programs(); err != nil {
		return nil, err
	} else if err = s.makeDir(); err != nil {
		return nil, err
	}
	if err = s.initialise(); err == nil {
		err = s.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Destroy(ctx))
	}
	return s, nil
}

func programs() (dir string, _ error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	} else if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", errors.New("PostgreSQL's initdb is not installed; on Debian it is in the package postgresql")
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	return s.unprivileged(append([]string{filepath.Join(s.bin, name), "-D", filepath.Join(s.dir, "data")}, args...)...)
}

func (s *Server) unprivileged(line ...string) *exec.Cmd {
	if id := strconv.Itoa(nobody); os.Geteuid() == 0 {
		line = append([]string{"setpriv", "--reuid", id, "--regid", id, "--clear-groups", "--pdeathsig", "QUIT"}, line...)
	}
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir = s.dir
	return cmd
}

func (s *Server) makeDir() (err error) {
	if s.dir, err = os.MkdirTemp("", "headwater-postgres-"); err == nil && os.Geteuid() == 0 {
		err = os.Chown(s.dir, nobody, nobody)
	}
	return err
}

func (s *Server) initialise() error {
	if out, err := s.command("initdb", "--username=postgres", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8").CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return nil
}

// URL is that of a database, for the superuser.
func (s *Server) URL(database string) string {
	return "postgres://postgres@" + s.Addr + "/" + database + "?sslmode=disable"
}

// Exec runs a statement in the database postgres.
func (s *Server) Exec(ctx context.Context, statement string) error {
	conn, err := pgx.Connect(ctx, s.URL("postgres"))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

// Start returns when the server answers.
func (s *Server) Start(ctx context.Context) error {
	host, port, _ := net.SplitHostPort(s.Addr)
	args := []string{"-h", host, "-p", port, "-k", ""}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	return s.run(ctx, s.command("postgres", args...))
}

func (s *Server) run(ctx context.Context, cmd *exec.Cmd) error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // the child has its own descriptor
	cmd.Stdout, cmd.Stderr = log, log
	if s.process, err = child.Start(cmd); err != nil {
		return err
	}
	for tick := time.Tick(20 * time.Millisecond); ; <-tick {
		if err = s.Exec(ctx, "SELECT 1"); err == nil {
			return nil
		} else if s.process.Exited() || ctx.Err() != nil {
			said, _ := os.ReadFile(log.Name())
			return fmt.Errorf("the server did not start: %w\n%s", err, strings.TrimSpace(string(said)))
		}
	}
}

// Stop ends the sessions and shuts down. A crash writes nothing more, so the next start recovers from the log.
func (s *Server) Stop(ctx context.Context, crash bool) error {
	if s.process == nil || s.process.Exited() {
		return nil
	}
	if err := s.process.Signal(map[bool]os.Signal{false: syscall.SIGINT, true: syscall.SIGQUIT}[crash]); err != nil {
		return err
	}
	_, err := s.process.Wait(ctx)
	return err
}

// Destroy stops the server, even if ctx has ended, and removes its files.
func (s *Server) Destroy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return errors.Join(s.Stop(ctx, true), os.RemoveAll(s.dir))
}
