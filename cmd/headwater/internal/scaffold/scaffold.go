package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"
	"time"
)

//go:embed all:template
var templates embed.FS

// legalName suits a Kafka group, an image and a Helm release alike.
var legalName = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$`)

// Config describes a new service.
type Config struct {
	// Dir must be missing or empty. Its last element names the service.
	Dir string
	// Module is the service's module path, by default under example.com.
	Module string
	// Framework is a checkout or a git URL. Version is a branch or tag of that, or
	// else a version of the module. With neither, the module is taken at ToolVersion.
	Framework, Version, ToolVersion string
	// Step is told of each step that can take long.
	Step func(what string)
}

// Service is what was written.
type Service struct {
	Name   string `json:"name"`
	Module string `json:"module"`
	Dir    string `json:"dir"`
	// FrameworkDir is relative to Dir, or "" where the framework is an ordinary dependency.
	FrameworkDir string `json:"framework_dir"`
}

// Create writes a whole service or nothing.
func Create(ctx context.Context, cfg Config) (s Service, err error) {
	if s.Dir, err = filepath.Abs(cfg.Dir); err != nil {
		return s, err
	}
	if s.Name = filepath.Base(s.Dir); !legalName.MatchString(s.Name) {
		return s, fmt.Errorf("name %q: use up to 40 lower-case letters, digits and inner dashes, starting with a letter", s.Name)
	}
	s.Module = cmp.Or(cfg.Module, "example.com/"+s.Name)
	entries, err := os.ReadDir(s.Dir)
	fresh := errors.Is(err, fs.ErrNotExist)
	if len(entries) > 0 || err != nil && !fresh {
		return s, fmt.Errorf("%s exists and is not an empty folder", s.Dir)
	}
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return s, err
	}
	if err = s.fill(ctx, cfg); err != nil {
		written, _ := os.ReadDir(s.Dir)
		for _, entry := range written {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.Dir, entry.Name())))
		}
		if fresh {
			err = errors.Join(err, os.Remove(s.Dir))
		}
	}
	return s, err
}

func (s *Service) fill(ctx context.Context, cfg Config) error {
	if err := s.run(ctx, "go", "mod", "init", "--", s.Module); err != nil {
		return err
	}
	cfg.Step("fetching the framework")
	if err := s.addFramework(ctx, cfg); err != nil {
		return err
	}
	files, err := template.ParseFS(templates, "template/*")
	if err != nil {
		return err
	}
	for _, file := range files.Templates() {
		var text bytes.Buffer
		if err := file.Execute(&text, s); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(s.Dir, strings.TrimSuffix(file.Name(), ".tmpl")), text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	cfg.Step("resolving its dependencies")
	return s.run(ctx, "go", "mod", "tidy")
}

func (s *Service) run(ctx context.Context, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.Dir, append(os.Environ(), "GOWORK=off"), time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		// A git URL may hold a token.
		text := credentials.ReplaceAllString(fmt.Sprintf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out), "://")
		return errors.New(text)
	}
	return nil
}

var credentials = regexp.MustCompile(`://[^/\s]*@`)
