package docs_test

import (
	"slices"
	"strings"
	"testing"
)

const module = "github.com/headwater/headwater/"

// layers go from the top down. A package belongs to the longest prefix that it has, and may import
// its own layer and those below.
var layers = [][]string{
	{"cmd", "test"},
	{"handlers"},
	{"listener/listenertest", "internal/testkit", "internal/format/registry/registrytest", "internal/kafka/kafkatest"},
	{"internal/devkit"},
	{"app", "listener", "state", "database", "codec/"},
	{"internal/ops/console", "internal/ops/describe"},
	{"internal/engine", "internal/ops/letters", "internal/ops/comparison", "internal/state/table", "internal/sqldb"},
	{"internal/shadow"},
	{"internal/source", "internal/commit"},
	{"internal/task"},
	{"internal/plan/compile", "internal/process", "internal/process/timeline", "internal/kafka/cluster", "internal/format"},
	{"internal/plan/topology", "internal/process/call", "internal/process/binding", "internal/process/recordtype"},
	{"internal/plan"},
	{"internal/state", "internal/ops", "internal/process/", "internal/commit/inbox", "internal/format/text", "internal/format/jsonobject", "internal/format/jsonvalue", "internal/format/keyform", "internal/format/cloudevent", "codec"},
	{"internal/kafka", "internal/order"},
	{"internal/record", "internal/clock", "internal/wait", "internal/environ", "internal/ops/peer"},
}

func layerOf(path string) (layer int) {
	longest := ""
	for i, prefixes := range layers {
		for _, prefix := range prefixes {
			if strings.HasPrefix(path, module+prefix) && len(prefix) > len(longest) {
				layer, longest = i, prefix
			}
		}
	}
	return layer
}

func TestImportsPointDown(t *testing.T) {
	for line := range strings.Lines(goCommand(t, "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && layerOf(imported) < layerOf(paths[0]) {
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			}
			client := strings.Contains(imported, "confluent-kafka-go") || strings.Contains(imported, "franz-go/pkg/k")
			if client && layerOf(paths[0]) > layerOf(module+"internal/devkit") && !slices.Contains([]string{"confluent", "franz"}, paths[0][strings.LastIndex(paths[0], "/")+1:]) {
				t.Errorf("%s imports the Kafka client %s", paths[0], imported)
			}
		}
	}
}
