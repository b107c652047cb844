package docs_test

import (
	"regexp"
	"strings"
	"testing"
)

func TestEachAlertLinksToARunbookEntryWhoseStepsAreCommands(t *testing.T) {
	runbook := read(t, "docs/runbook.md")
	for _, rule := range strings.Split(read(t, "deployments/chart/templates/alerts.yaml"), "- alert: ")[1:] {
		name := strings.Fields(rule)[0]
		if !regexp.MustCompile(`runbook_url: .*#` + strings.ToLower(name) + `"`).MatchString(rule) {
			t.Errorf("%s does not link to its entry", name)
		}
		_, entry, _ := strings.Cut(runbook, "\n## "+name+"\n")
		entry, _, _ = strings.Cut(entry, "\n## ")
		steps := regexp.MustCompile(`(?m)^\d+\. .*$`).FindAllString(entry, -1)
		if len(steps) == 0 {
			t.Errorf("the runbook has no steps for %s", name)
		}
		for _, step := range steps {
			if !regexp.MustCompile(": `(headwater|kubectl|helm|curl|go|logs|change|kafka-[a-z]+.sh) [^`]+`$").MatchString(step) {
				t.Errorf("%s has a step that does not end in a command: %s", name, step)
			}
		}
	}
}

func TestTheRunbookLooksForLinesThatAreLogged(t *testing.T) {
	code := source(t, "app", "internal")
	for _, search := range regexp.MustCompile(`logs \| grep '(.*?)'`).FindAllStringSubmatch(read(t, "docs/runbook.md"), -1) {
		if !strings.Contains(code, search[1]) {
			t.Errorf("nothing logs %q", search[1])
		}
	}
}

func TestTheSecurityPageListsEveryRoute(t *testing.T) {
	page, code := read(t, "docs/security.md"), source(t, "app", "database", "internal/ops/console", "internal/ops/describe", "internal/ops/metrics", "internal/engine")
	routes := regexp.MustCompile(`"((?:GET|POST|PUT|DELETE) /[^"]*)"`).FindAllStringSubmatch(code, -1)
	peers := regexp.MustCompile(`Route(?: +=|\(\) string { return) "([^"]+)"`).FindAllStringSubmatch(code, -1)
	if len(routes) == 0 || len(peers) != strings.Count(code, "peer.Serve(") {
		t.Fatalf("the routes are no longer found in the source: %q, %q", routes, peers)
	}
	for _, route := range peers {
		routes = append(routes, []string{"", "POST /peer/" + route[1]})
	}
	for _, route := range routes {
		if !regexp.MustCompile("`" + regexp.QuoteMeta(route[1]) + "({group})?`").MatchString(page) {
			t.Errorf("docs/security.md lacks %s", route[1])
		}
	}
}

func TestTheREADMELeadsToEveryPage(t *testing.T) {
	readme := read(t, "README.md")
	for _, page := range pages() {
		if page != "README.md" && !strings.Contains(readme, "("+page+")") {
			t.Errorf("the README does not link to %s", page)
		}
	}
}
