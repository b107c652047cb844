package franz

import (
	"os"
	"strings"
	"testing"
)

func TestEveryTranslatedPropertyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/settings.md")
	check(t, err)
	for name := range new(settings).setters() {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("docs/settings.md lacks %s", name)
		}
	}
}
