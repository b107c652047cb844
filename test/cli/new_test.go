package cli_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

const framework = "github.com/headwater/headwater"

// workshop is an empty folder outside the checkout, with the tool on the path.
func workshop(t *testing.T) shell {
	// Building as the tests were built shares their cache.
	flags := fmt.Sprintf("-race=%t -buildvcs=false -vet=off", harness.Race)
	// With no way to the published module, a new service gets the code under test.
	return shell{t: t, dir: t.TempDir()}.with("PATH", filepath.Dir(tool(t))+":"+os.Getenv("PATH"), "GOFLAGS", flags, "GONOPROXY", framework, "GOVCS", "*:off")
}

func (s shell) script(text string) string {
	s.t.Helper()
	r := s.exec("bash", "-ec", text)
	if r.code != 0 {
		s.t.Fatalf("%s\nexited with %d:\n%s%s", text, r.code, r.stdout, r.stderr)
	}
	return r.stdout
}

func TestNewTakesTheFrameworkFromAGitURL(t *testing.T) {
	if !harness.Apache() {
		t.Skip("compiles for long, as the tutorial does in this mode: set HEADWATER_TEST_BROKER=apache")
	}
	t.Parallel()
	s := workshop(t)
	checkout, err := filepath.Abs(root)
	check(t, err)
	s.with("GIT_DIR", filepath.Join(s.dir, "headwater.git"), "GIT_WORK_TREE", checkout, "GIT_CONFIG_GLOBAL", os.DevNull).script(`
		git init -q; cd "$GIT_WORK_TREE"; git add go.mod go.sum app codec database internal listener state deployments
		git -c user.name=test -c user.email=test@example.com commit -qm all; git tag v1`)

	created := s.ok("new", "shop/order-mail", "--module", "example.com/shop/mail", "--framework", "file://"+s.dir+"/headwater.git", "--framework-version", "v1", "--json")
	contains(t, created, `"name":"order-mail"`)
	check(t, os.RemoveAll(filepath.Join(s.dir, "headwater.git")))

	s.dir = filepath.Join(s.dir, "shop/order-mail")
	contains(t, s.script("go test ./..."), "ok example.com/shop/mail")
	equal(t, "unformatted files", s.script("gofmt -l *.go"), "")
	s.script("ls Dockerfile .dockerignore .gitignore values.yaml README.md third_party/headwater/deployments/chart/Chart.yaml")
	if mod := s.script("cat go.mod"); strings.Contains(mod, checkout) || strings.Contains(mod, os.TempDir()) {
		t.Errorf("the service depends on a folder outside it:\n%s", mod)
	}

	readme := s.script("cat README.md")
	upgrade := block.FindStringSubmatch(readme[strings.Index(readme, "To upgrade"):])[2]
	s.with("HEADWATER_SOURCE", checkout, "TMPDIR", t.TempDir()).script("touch third_party/headwater/outdated\n" + upgrade + "test ! -e third_party/headwater/outdated")

	s.script("go build")
	k := harness.NewKafka(t)
	k.CreateTopic("orders", 1)
	k.Produce("orders", harness.Record("o1", `{"id":"o1","total":2,"currency":"EUR"}`, "event-type", "order.placed"))
	replica := k.StartReplica(filepath.Join(s.dir, "mail"), nil).WaitReady()
	equal(t, "the invoice", string(k.ReadAtLeast("invoices", 1)[0].Value), `{"order":"o1","euro_cents":200}`)
	k.WaitCaughtUp("order-mail", "orders")
	replica.Stop()
}

func TestNewDependsOnTheModuleWhereItCanBeFetched(t *testing.T) {
	needsNoCluster(t)
	s, proxy := workshop(t), t.TempDir()
	// Resolving a dependency takes only the names of its packages.
	var module bytes.Buffer
	files := map[string]string{"go.mod": "module " + framework}
	for _, dir := range []string{"app", "listener", "listener/listenertest"} {
		files[dir+"/doc.go"] = "package " + filepath.Base(dir)
	}
	archive := zip.NewWriter(&module)
	for name, text := range files {
		file, err := archive.Create(framework + "@v1.2.3/" + name)
		check(t, err)
		_, err = file.Write([]byte(text))
		check(t, err)
	}
	check(t, archive.Close())
	versions := filepath.Join(proxy, framework, "@v")
	check(t, os.MkdirAll(versions, 0o750))
	served := map[string]string{"list": "v1.2.3", "v1.2.3.info": `{"Version":"v1.2.3"}`, "v1.2.3.mod": files["go.mod"], "v1.2.3.zip": module.String()}
	// A tool that was built in a repository asks for its own commit.
	served[strings.TrimSuffix(strings.Fields(s.ok("--version"))[1], "+dirty")+".info"] = served["v1.2.3.info"]
	for name, text := range served {
		check(t, os.WriteFile(filepath.Join(versions, name), []byte(text), 0o600))
	}
	cached := strings.TrimSpace(s.script("go env GOMODCACHE")) + "/cache/download"
	s = s.with("GOPROXY", "file://"+proxy+",file://"+cached, "GONOPROXY", "none", "GOSUMDB", "off", "GOMODCACHE", t.TempDir(), "GOFLAGS", "-modcacherw")

	contains(t, s.ok("new", "billing", "--json"), `"framework_dir":""`)
	contains(t, s.script("cat billing/go.mod"), framework+" v1.2.3")
	equal(t, "traces of a copy", s.script("grep -rlE 'third_party|^replace' billing || true"), "")
	s.refuses(1, "--framework", "new", "mail", "--framework-version", "v9.9.9")
}

func TestNewLeavesNothingBehindAndOverwritesNothing(t *testing.T) {
	needsNoCluster(t)
	s := workshop(t)
	s.script("mkdir taken; echo mine > taken/main.go")

	s.refuses(1, "not an empty folder", "new", "taken")
	s.refuses(1, "lower-case letters", "new", "My Service")
	s.refuses(1, "git clone", "new", "billing", "--framework", "file://"+s.dir+"/missing.git")
	equal(t, "what is left", s.script("find . -mindepth 1; cat taken/main.go"), "./taken\n./taken/main.go\nmine\n")
}

func TestDevReportsWhatKeepsItFromRunning(t *testing.T) {
	needsNoCluster(t)
	s := workshop(t)
	dev := []string{"dev", "--listen", "127.0.0.1:0", "--http-port", "0"}
	s.script(`go mod init example.com/broken; echo 'package main; func main() { oops }' > main.go`)
	s.refuses(1, "undefined: oops", dev...)

	s.script(`echo 'package main; import "os"; func main() { println(os.Args[1], os.Getenv("KAFKA_SASL_PASSWORD"), "\x1b[2J"); os.Exit(7) }' > main.go`)
	r := s.with("KAFKA_SASL_PASSWORD", "for production").exits(1, append(dev, "--", "--check")...)
	contains(t, r.stdout, `replica-1 | --check \x1b[2J`, "replica-1 exited with code 7")
}
