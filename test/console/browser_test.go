package console_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

var screenshots = flag.String("screenshots", "", "keep screenshots in this directory")

// browser is Chromium, driven over WebDriver.
type browser struct {
	t       *testing.T
	session string
}

type object = map[string]any

func openBrowser(t *testing.T) *browser {
	t.Helper()
	if harness.Apache() {
		t.Skip("the pages do not depend on the broker")
	}
	driver, err := exec.LookPath("chromedriver")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI needs chromedriver: %v", err)
	} else if err != nil {
		t.Skip("chromedriver is not installed")
	}
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1240,1000"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	address := harness.FreeAddr(t)
	_, port, _ := net.SplitHostPort(address)
	harness.Start(t, driver, nil, "--port="+port).WaitOutput("started successfully")
	b := &browser{t, "http://" + address + "/session"}
	b.session += "/" + call[struct{ SessionID string }](b, "POST", "", object{"capabilities": object{"alwaysMatch": object{
		"goog:chromeOptions": object{"args": args}, "goog:loggingPrefs": object{"browser": "SEVERE"},
	}}}).SessionID
	t.Cleanup(func() { _, _ = try[any](b, "DELETE", "", object{}) })
	return b
}

func try[T any](b *browser, method, path string, body object) (result T, err error) {
	data, _ := json.Marshal(body)
	request, _ := http.NewRequest(method, b.session+path, bytes.NewReader(data))
	response, err := (&http.Client{Timeout: harness.Patience}).Do(request)
	if err != nil {
		return result, err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct{ Value json.RawMessage }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
		return result, fmt.Errorf("%s %s: %s %.300s", method, path, response.Status, answer.Value)
	}
	err = json.Unmarshal(answer.Value, &result)
	return result, err
}

func call[T any](b *browser, method, path string, body object) T {
	b.t.Helper()
	result, err := try[T](b, method, path, body)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	return call[T](b, "POST", "/execute/sync", object{"script": "return " + expression, "args": []int{}})
}

func (b *browser) open(url string) { call[any](b, "POST", "/url", object{"url": url}) }

// waitFor waits until the page's text matches each pattern in turn.
func (b *browser) waitFor(patterns ...string) {
	b.t.Helper()
	for _, pattern := range patterns {
		matches := regexp.MustCompile("(?is)" + pattern).MatchString
		harness.Eventually(b.t, "the page to show "+pattern, func() bool { return matches(evaluate[string](b, "document.body.innerText")) })
	}
}

// act tries again if the element was redrawn between being found and being used.
func (b *browser) act(id, action string, body object) {
	b.t.Helper()
	harness.Eventually(b.t, action+" on "+id, func() bool {
		found, _ := try[map[string]string](b, "POST", "/element", object{"using": "css selector", "value": fmt.Sprintf("[id=%q]", id)})
		for _, element := range found {
			_, err := try[any](b, "POST", "/element/"+element+"/"+action, body)
			return err == nil
		}
		return false
	})
}

// click acts in one step, which no redrawing can come between.
func (b *browser) click(id string) {
	b.t.Helper()
	harness.Eventually(b.t, "button "+id, func() bool {
		return evaluate[bool](b, fmt.Sprintf("(e => (e?.click(), !!e))(document.getElementById(%q))", id))
	})
}

// inspect requires a page with no script errors that fits its window, and keeps a
// screenshot if asked to.
func (b *browser) inspect(name string) {
	b.t.Helper()
	for _, entry := range call[[]struct{ Source, Message string }](b, "POST", "/se/log", object{"type": "browser"}) {
		if entry.Source != "network" {
			b.t.Errorf("%s: %s", name, entry.Message)
		}
	}
	if evaluate[bool](b, "document.documentElement.scrollWidth > innerWidth") {
		b.t.Errorf("%s is wider than its window", name)
	}
	if *screenshots == "" {
		return
	}
	size := evaluate[[]int](b, "[innerWidth, Math.ceil(document.body.getBoundingClientRect().height)]")
	shot := call[struct{ Data []byte }](b, "POST", "/goog/cdp/execute", object{"cmd": "Page.captureScreenshot", "params": object{
		"captureBeyondViewport": true, "clip": object{"x": 0, "y": 0, "width": size[0], "height": size[1], "scale": 1},
	}})
	if err := os.WriteFile(filepath.Join(*screenshots, name+".png"), shot.Data, 0o600); err != nil {
		b.t.Fatal(err)
	}
}
