package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"
)

const (
	frameworkModule = "github.com/headwater/headwater"
	// copyDir is inside the service, so that its image builds with no access to the source.
	copyDir = "third_party/headwater"
)

// copied is what a service needs of a checkout.
var copied = []string{"go.mod", "go.sum", "LICENSE*", "app", "codec", "database", "internal", "listener", "state", "deployments/chart"}

// lookupTimeout keeps a machine with no way to the module from waiting long for its copy.
const lookupTimeout = 20 * time.Second

func (s *Service) addFramework(ctx context.Context, cfg Config) error {
	if cfg.Framework != "" {
		return s.addCopy(ctx, cfg.Framework, cfg.Version)
	}
	module := frameworkModule + "@" + cmp.Or(cfg.Version, published(cfg.ToolVersion))
	if checkout := ownCheckout(); cfg.Version == "" && checkout != "" && !s.canFetch(ctx, module) {
		cfg.Step(fmt.Sprintf("%s cannot be fetched, so %s is copied to %s; the service's README says how to upgrade it", module, checkout, copyDir))
		return s.addCopy(ctx, checkout, "")
	}
	if err := s.run(ctx, "go", "get", module); err != nil {
		return fmt.Errorf("%w\nname a checkout or a git URL of Headwater with --framework", err)
	}
	return nil
}

// published returns the version of the module that is nearest to the tool's.
func published(toolVersion string) string {
	if !strings.HasPrefix(toolVersion, "v") {
		return "latest"
	}
	return strings.TrimSuffix(toolVersion, "+dirty")
}

func (s *Service) canFetch(ctx context.Context, module string) bool {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return s.run(ctx, "go", "list", "-m", module) == nil
}

func (s *Service) addCopy(ctx context.Context, source, version string) error {
	checkout := source
	if version != "" || !isCheckout(source) {
		temporary, err := os.MkdirTemp("", "headwater-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(temporary) }()
		if err := s.clone(ctx, source, version, temporary); err != nil {
			return err
		}
		if checkout = temporary; !isCheckout(checkout) {
			return fmt.Errorf("--framework does not hold the module %s", frameworkModule)
		}
	}
	s.FrameworkDir = copyDir
	if err := copyFramework(os.DirFS(checkout), filepath.Join(s.Dir, copyDir)); err != nil {
		return err
	}
	// The framework's checksums spare a look-up of each.
	if err := copyFile(os.DirFS(checkout), "go.sum", s.Dir); err != nil {
		return err
	}
	return s.run(ctx, "go", "mod", "edit", "-require="+frameworkModule+"@v0.0.0", "-replace="+frameworkModule+"=./"+copyDir)
}

func (s *Service) clone(ctx context.Context, source, version, to string) error {
	if _, err := os.Stat(source); err == nil {
		if source, err = filepath.Abs(source); err != nil {
			return err
		}
	}
	args := []string{"clone", "--quiet", "--depth=1"}
	if version != "" {
		args = append(args, "--branch="+version)
	}
	return s.run(ctx, "git", append(args, "--", source, to)...)
}

// ownCheckout returns the one that the tool was built in, or "".
func ownCheckout() string {
	if info, known := debug.ReadBuildInfo(); known && info.Main.Sum != "" {
		return ""
	}
	_, file, _, _ := runtime.Caller(0)
	if root := filepath.Join(file, "../../../../.."); filepath.IsAbs(root) && isCheckout(root) {
		return root
	}
	return ""
}

func isCheckout(dir string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
	words := strings.Fields(string(text))
	return len(words) > 1 && words[0] == "module" && words[1] == frameworkModule
}

func copyFramework(checkout fs.FS, to string) error {
	for _, pattern := range copied {
		roots, err := fs.Glob(checkout, pattern)
		for _, root := range roots {
			err = cmp.Or(err, fs.WalkDir(checkout, root, func(name string, entry fs.DirEntry, err error) error {
				switch {
				case err != nil:
					return err
				case entry.Name() == "testdata":
					return fs.SkipDir
				case !entry.Type().IsRegular() || strings.HasSuffix(name, "_test.go"):
					return nil
				}
				return copyFile(checkout, name, to)
			}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from fs.FS, name, toDir string) error {
	data, err := fs.ReadFile(from, name)
	if err != nil {
		return err
	}
	target := filepath.Join(toDir, name)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	return os.WriteFile(target, data, 0o644)
}
