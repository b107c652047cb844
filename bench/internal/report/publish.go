package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/headwater/headwater/bench/internal/result"
)

const (
	pageFile  = "performance.md"
	chartFile = "performance.svg"
)

// Publish rewrites the chart in dir, and the marked parts of the page.
func Publish(dir string, s result.Set) error {
	path := filepath.Join(dir, pageFile)
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text, err := replace(string(page), "targets", targets(s)+"![Headwater and its peers]("+chartFile+")\n\n")
	if err != nil {
		return err
	}
	if text, err = replace(text, "figures", details(s)); err != nil {
		return err
	}
	svg, err := chart(s)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, chartFile), svg, 0o644); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

func replace(page, part, content string) (string, error) {
	begin, end := "<!-- begin "+part+" -->", "<!-- end "+part+" -->"
	before, rest, _ := strings.Cut(page, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("%s needs the lines %s and %s", pageFile, begin, end)
	}
	return before + begin + "\n\n" + content + end + after, nil
}
