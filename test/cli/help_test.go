package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestEveryCommandIsInTheManualAndExplainsItself(t *testing.T) {
	needsNoCluster(t)
	s := shell{t: t}
	docs, err := os.ReadFile(root + "/docs/cli.md")
	check(t, err)
	_, list, _ := strings.Cut(s.ok(), "Commands:")
	commands := regexp.MustCompile(`(?m)^  (\w+(?: \w+)?)  `).FindAllStringSubmatch(list, -1)
	if len(commands) == 0 {
		t.Fatalf("no commands in %q", list)
	}
	for _, command := range commands {
		help := s.ok(append(strings.Fields(command[1]), "--help")...)
		_, examples, _ := strings.Cut(help, "Examples")
		contains(t, examples, "headwater "+command[1])
		contains(t, string(docs), "`"+strings.Fields(command[1])[0]+"`")
		for _, flag := range regexp.MustCompile(`(?m)^ +(?:-\w, )?--(?:\[no-\])?([\w-]+)`).FindAllStringSubmatch(help, -1) {
			if !regexp.MustCompile(`--(no-)?` + flag[1] + `\b`).Match(docs) {
				t.Errorf("docs/cli.md lacks --%s of %s", flag[1], command[1])
			}
		}
		if bare := regexp.MustCompile(`(?m)^ {2,6}(?:-\w, )?--\S+\n(?: {2,6}-|\n)`).FindString(help); bare != "" {
			t.Errorf("%s does not explain %s", command[1], bare)
		}
	}
	s.refuses(2, `did you mean "tail"`, "tial")
}

func TestTheToolSaysItsVersion(t *testing.T) {
	needsNoCluster(t)
	if said := (shell{t: t}).ok("--version"); !regexp.MustCompile(`^headwater (v\d\S+|\(devel\))\n$`).MatchString(said) {
		t.Errorf("it says %q", said)
	}
}

func TestAFlagOfOneValueCannotBeRepeated(t *testing.T) {
	needsNoCluster(t)
	for flag, line := range map[string]string{
		"--group":  "dlt replay orders --group a -g b",
		"--key":    "send orders x --key a --key=b",
		"--to":     "seek billing --to earliest --to latest",
		"--follow": "tail orders --follow --no-follow",
	} {
		shell{t: t}.with("KAFKA_BROKERS", harness.FreeAddr(t)).refuses(2, flag+" takes one value", strings.Fields(line)...)
	}
}

func TestBashCompletesCommandsAndFlags(t *testing.T) {
	needsNoCluster(t)
	s := shell{t: t}.with("PATH", filepath.Dir(tool(t))+":"+os.Getenv("PATH"))
	contains(t, s.exec("bash", "-c", "source <(headwater completion bash); complete -p headwater").stdout, "-C 'headwater' headwater")
	for line, want := range map[string]string{"headwater do": "doctor", "headwater dlt re": "replay", "headwater seek billing --res": "--reset-state"} {
		equal(t, line, squeeze(s.with("COMP_LINE", line).ok()), want)
	}
}
