package docs_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// Each block of Go on a page is type-checked against the real packages.
//
// A block with a package clause is a whole file. It starts a package, to which the blocks after it
// belong. Those may be declarations, statements or a list of expressions, and need no imports. What
// a page uses without showing it goes in testdata/PAGE.go, which joins the page's first package. A
// block may also be an excerpt of a file under handlers/, cmd/ or test/msk/.
func TestCodeInTheDocsCompiles(t *testing.T) {
	c := newCompiler(t)
	for _, page := range pages() {
		files := c.given(t, page)
		text := read(t, page)
		for i, at := range regexp.MustCompile("(?ms)^```go\n(.*?)^```").FindAllStringSubmatchIndex(text, -1) {
			code, line := text[at[2]:at[3]], 1+strings.Count(text[:at[2]], "\n")
			if whole.MatchString(code) && i > 0 {
				c.check(t, files)
				files = nil
			}
			if whole.MatchString(code) || !strings.Contains(c.examples, squeeze(code)) {
				files = append(files, c.parse(t, code, page, line)...)
			}
		}
		c.check(t, files)
	}
}

var whole = regexp.MustCompile(`(?m)^package \w+$`)

// known are the packages that a block may use without importing them.
var known = []string{
	"context", "database/sql", "encoding/json", "errors", "fmt", "log", "log/slog", "net/http", "net/url", "os", "slices", "strconv", "strings", "testing", "time",
	"github.com/shopspring/decimal", "go.uber.org/fx", "go.uber.org/zap", "./app/...", "./codec/...", "./database/...", "./listener/...", "./state/...",
}

type compiler struct {
	fileSet  *token.FileSet
	importer types.Importer
	imports  []string
	// examples is the source of the example services.
	examples string
	// partial has the files that were made from a part of one.
	partial map[*token.File]bool
}

func newCompiler(t *testing.T) *compiler {
	c := &compiler{fileSet: token.NewFileSet(), partial: map[*token.File]bool{}}
	// Built as the tests are, the packages come from the cache.
	list := []string{"list", "-export", fmt.Sprint("-race=", harness.Race), "-f", "{{.ImportPath}} {{.Export}}"}
	exports := map[string]string{}
	for line := range strings.Lines(goCommand(t, append(list, known...)...)) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[name], c.imports = file, append(c.imports, name)
	}
	c.importer = importer.ForCompiler(c.fileSet, "gc", func(name string) (io.ReadCloser, error) {
		if exports[name] == "" {
			_, exports[name], _ = strings.Cut(strings.TrimSpace(goCommand(t, append(list, name)...)), " ")
		}
		return os.Open(exports[name])
	})
	c.examples = squeeze(source(t, "handlers", "cmd", "test/msk"))
	return c
}

func (c *compiler) given(t *testing.T, page string) []*ast.File {
	name := "testdata/" + strings.TrimSuffix(path.Base(page), ".md") + ".go"
	code, err := os.ReadFile(name)
	if err != nil {
		return nil
	}
	return c.parse(t, string(code), "test/docs/"+name, 1)
}

// parse returns a file whose positions are those in the page, or none.
func (c *compiler) parse(t *testing.T, code, page string, line int) []*ast.File {
	code = fmt.Sprintf("\n//line /%s:%d\n%s", page, line, code)
	forms := []string{code}
	if !whole.MatchString(code) {
		head := "package main\n"
		for _, name := range c.imports {
			if regexp.MustCompile(`(^|[^\w.])` + path.Base(name) + `\.[A-Z]`).MatchString(code) {
				head += fmt.Sprintf("import %q\n", name)
			}
		}
		forms = []string{head + code, head + "func _() error {" + code + "return nil }", head + "var _ = []any{" + code + "}"}
	}
	var file *ast.File
	var err error
	for _, form := range forms {
		if file, err = parser.ParseFile(c.fileSet, page, form, 0); err == nil {
			file.Name.Name, c.partial[c.fileSet.File(file.Pos())] = "main", len(forms) > 1
			return []*ast.File{file}
		}
	}
	t.Errorf("%s:%d: the block is neither a file, declarations, statements nor a list of expressions: %v", page, line, err)
	return nil
}

func (c *compiler) check(t *testing.T, files []*ast.File) {
	config := types.Config{Importer: c.importer, Error: func(err error) {
		// A part of a function need not use what it declares.
		if e := err.(types.Error); !c.partial[c.fileSet.File(e.Pos)] || !strings.Contains(e.Msg, "not used") { //nolint:errorlint // It is documented to be one.
			t.Error(err)
		}
	}}
	_, _ = config.Check("main", c.fileSet, files, nil) // each error has been reported
}

// source returns the Go under those folders, without its tests.
func source(t *testing.T, folders ...string) string {
	var all strings.Builder
	for _, folder := range folders {
		err := fs.WalkDir(os.DirFS(root), folder, func(name string, _ fs.DirEntry, err error) error {
			if filepath.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") {
				all.WriteString(read(t, name))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return all.String()
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }
