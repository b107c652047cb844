package deploy

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/linter"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"
)

const imageVersion = "1.2.3-test"

// dockerfile is the Dockerfile as BuildKit reads it.
type dockerfile struct {
	build, final instructions.Stage
	// arguments holds the defaults of those declared before the first stage.
	arguments map[string]string
	warnings  []string
}

func parseDockerfile() (dockerfile, error) {
	d := dockerfile{arguments: map[string]string{}}
	text, err := os.ReadFile("Dockerfile")
	if err != nil {
		return d, err
	}
	tree, err := parser.Parse(strings.NewReader(string(text)))
	if err != nil {
		return d, err
	}
	for _, warning := range tree.Warnings {
		d.warnings = append(d.warnings, warning.Short)
	}
	stages, arguments, err := instructions.Parse(tree.AST, linter.New(&linter.Config{
		Warn: func(rule, _, _, message string, _ []parser.Range) { d.warnings = append(d.warnings, rule+": "+message) },
	}))
	if err != nil {
		return d, err
	}
	if len(stages) != 2 {
		return d, fmt.Errorf("the Dockerfile has %d stages, want a build and a final one", len(stages))
	}
	d.build, d.final = stages[0], stages[1]
	for _, command := range arguments {
		for _, argument := range command.Args {
			d.arguments[argument.Key] = argument.ValueString()
		}
	}
	return d, nil
}

func (d dockerfile) base(stage instructions.Stage) string {
	return os.Expand(stage.BaseName, func(name string) string { return d.arguments[name] })
}

func only[C instructions.Command](stage instructions.Stage) (commands []C) {
	for _, command := range stage.Commands {
		if c, ok := command.(C); ok {
			commands = append(commands, c)
		}
	}
	return commands
}

// entrypoint returns the program that the image would run. Every test runs this one.
func entrypoint(t *testing.T) string {
	t.Helper()
	program, err := defaultImage()
	must(t, err)
	return program
}

var defaultImage = sync.OnceValues(func() (string, error) {
	return buildImage(filepath.Join(scratch, "image"), map[string]string{"VERSION": imageVersion})
})

// buildImage does what the Dockerfile says, with this machine in place of the
// build image and root as its file system, and returns the entrypoint's path.
func buildImage(root string, arguments map[string]string) (string, error) {
	d, err := parseDockerfile()
	if err != nil {
		return "", err
	}
	dir, env := root, os.Environ()
	for _, command := range d.build.Commands {
		switch c := command.(type) {
		case *instructions.WorkdirCommand:
			dir = filepath.Join(root, c.Path)
		case *instructions.ArgCommand:
			for _, argument := range c.Args {
				value, given := arguments[argument.Key]
				if !given {
					value = argument.ValueString()
				}
				env = append(env, argument.Key+"="+value)
			}
		case *instructions.CopyCommand:
			err = copyContext(c.SourcePaths, filepath.Join(dir, c.DestPath))
		case *instructions.RunCommand:
			shell := exec.Command("/bin/sh", "-c", strings.Join(c.CmdLine, " "))
			shell.Dir, shell.Env = dir, env
			_, err = output(shell)
		default:
			err = fmt.Errorf("this test cannot run %s", command.Name())
		}
		if err != nil {
			return "", err
		}
	}
	for _, entry := range only[*instructions.EntrypointCommand](d.final) {
		for _, c := range only[*instructions.CopyCommand](d.final) {
			if c.From == d.build.Name && c.DestPath == entry.CmdLine[0] {
				return filepath.Join(root, c.SourcePaths[0]), nil
			}
		}
	}
	return "", fmt.Errorf("the final stage copies no entrypoint from stage %s", d.build.Name)
}

// copyContext copies what .dockerignore leaves of the sources.
func copyContext(sources []string, to string) error {
	text, err := os.ReadFile(".dockerignore")
	if err != nil {
		return err
	}
	patterns, err := ignorefile.ReadAll(strings.NewReader(string(text)))
	if err != nil {
		return err
	}
	ignore, err := patternmatcher.New(patterns)
	if err != nil {
		return err
	}
	for _, source := range sources {
		err := filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || path == "." {
				return err
			}
			ignored, err := ignore.MatchesOrParentMatches(path)
			switch {
			case err != nil:
				return err
			case ignored && entry.IsDir():
				return fs.SkipDir
			case ignored || entry.IsDir():
				return nil
			}
			return copyFile(path, filepath.Join(to, path))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o600)
}
