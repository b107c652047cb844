// Package docs_test holds the documentation to the product.
package docs_test

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

const root = "../.."

func TestMain(m *testing.M) { harness.Main(m) }

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func pages() []string {
	docs, _ := fs.Glob(os.DirFS(root), "docs/*.md")
	examples, _ := fs.Glob(os.DirFS(root), "handlers/*/README.md")
	return append(append(docs, examples...), "README.md", "CONTRIBUTING.md", "CHANGELOG.md")
}

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = root
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", args[0], err, out)
	}
	return string(out)
}

func TestServiceInTheREADMEWorksAndHasTheDocumentedMetrics(t *testing.T) {
	_, code, _ := strings.Cut(read(t, "README.md"), "```go\n")
	code, _, _ = strings.Cut(code, "```")
	dir := t.TempDir()
	source, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "billing")
	if err := os.WriteFile(source, []byte(code), 0o600); err != nil {
		t.Fatal(err)
	}
	if harness.Race {
		// This shares the build cache with the other tests.
		goCommand(t, "build", "-race", "-o", program, source)
	} else {
		goCommand(t, "build", "-o", program, source)
	}
	// The linker keeps this unused method only if something can call methods by name, as text/template can. It then keeps all, which adds a sixth.
	if binary, err := os.ReadFile(program); err != nil || bytes.Contains(binary, []byte("reflect.(*rtype).Methods")) {
		t.Errorf("the linker has kept unused methods (%v); see what is marked ReflectMethod under -ldflags=-dumpdep", err)
	}

	k := harness.NewKafka(t)
	replica := k.StartReplica(program, nil).WaitReady()
	k.Produce("orders", harness.Record("o1", `{"id":"o1","total":30}`, "event-type", "order.placed"))
	if got := k.ReadAtLeast("invoices", 1)[0]; string(got.Value) != `{"id":"o1","total":30}` || harness.Header(got, "event-type") != "invoice.issued" {
		t.Errorf("the invoice is %s with %s", got.Value, got.Headers)
	}
	k.WaitCaughtUp("billing", "orders")

	_, page := replica.Get("/metrics")
	docs := read(t, "docs/observability.md")
	for _, metric := range regexp.MustCompile(`# TYPE headwater_(\w+)`).FindAllStringSubmatch(page, -1) {
		if !strings.Contains(docs, metric[1]+"`") && !strings.Contains(docs, metric[1]+"{") {
			t.Errorf("metric %s is not documented", metric[1])
		}
	}
	replica.Stop()
}

func TestServiceLinksOneKafkaClientAndNoTools(t *testing.T) {
	for _, build := range []struct{ cgo, tags, client, other string }{
		{"1", "", "confluent-kafka-go", "franz-go"},
		{"1", "franz", "franz-go", "confluent-kafka-go"},
		{"0", "", "franz-go", "confluent-kafka-go"},
	} {
		t.Setenv("CGO_ENABLED", build.cgo)
		dependencies := goCommand(t, "list", "-deps", "-tags="+build.tags, "./app", "./listener", "./state", "./codec", "./database")
		if !strings.Contains(dependencies, build.client) {
			t.Errorf("%+v: the client is not linked", build)
		}
		unwanted := regexp.MustCompile(build.other + "|kfake|kadm|alecthomas/kong|schemaregistry|avro|pebble|gonum|pgx|sqlite")
		for dependency := range strings.Lines(dependencies) {
			if unwanted.MatchString(dependency) {
				t.Errorf("%+v: every service would link %s", build, dependency)
			}
		}
	}
}

func TestLinksBetweenPagesLeadSomewhere(t *testing.T) {
	code := regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	for _, page := range pages() {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(?:#([\w-]+))?\)`).FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
			target := filepath.Join(filepath.Dir(page), link[1])
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link[1])
			} else if heading := "(?im)^#+ " + strings.ReplaceAll(link[2], "-", "[ -]") + "$"; link[2] != "" && !regexp.MustCompile(heading).MatchString(read(t, target)) {
				t.Errorf("%s links to %s#%s, which has no such heading", page, link[1], link[2])
			}
		}
	}
}
