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
	t.Cleanup(func() {
		if text, _ := try[string](b, "POST", "/execute/sync", object{"script": "return document.body.innerText", "args": []int{}}); t.Failed() {
			t.Logf("the page shows:\n%s", text)
		}
	})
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

func (b *browser) text() string { return evaluate[string](b, "document.body.innerText") }

// waitFor waits until the page's text matches each pattern in turn.
func (b *browser) waitFor(patterns ...string) {
	b.t.Helper()
	for _, pattern := range patterns {
		matches := regexp.MustCompile("(?is)" + pattern).MatchString
		harness.Eventually(b.t, "the page to show "+pattern, func() bool { return matches(b.text()) })
	}
}

// lacks requires that the page's text does not match now.
func (b *browser) lacks(pattern string) {
	b.t.Helper()
	if found := regexp.MustCompile("(?is)" + pattern).FindString(b.text()); found != "" {
		b.t.Errorf("the page shows %q", found)
	}
}

func (b *browser) waitUntil(expression string) {
	b.t.Helper()
	harness.Eventually(b.t, expression, func() bool { return evaluate[bool](b, "!!("+expression+")") })
}

func (b *browser) require(what, expression string) {
	b.t.Helper()
	if !evaluate[bool](b, "!!("+expression+")") {
		b.t.Errorf("it is not so that %s", what)
	}
}

// waitRedrawn waits until the page has had two more answers, and so has drawn at least one.
func (b *browser) waitRedrawn() {
	b.t.Helper()
	evaluate[any](b, "performance.clearResourceTimings()")
	b.waitUntil(statuses + ".length >= 2")
}

const statuses = `performance.getEntriesByType("resource").filter(e => e.name.endsWith("/status"))`

// element waits for the first that matches a selector.
func (b *browser) element(selector string) (found map[string]string) {
	b.t.Helper()
	harness.Eventually(b.t, "an element "+selector, func() bool {
		found = evaluate[map[string]string](b, fmt.Sprintf("document.querySelector(%q)", selector))
		return found != nil
	})
	return found
}

func (b *browser) act(selector, action string, body object) {
	b.t.Helper()
	for _, element := range b.element(selector) {
		call[any](b, "POST", "/element/"+element+"/"+action, body)
	}
}

func (b *browser) click(selector string) { b.t.Helper(); b.act(selector, "click", object{}) }

func (b *browser) unlock() {
	b.t.Helper()
	b.waitFor("Read only")
	b.act("#token", "value", object{"text": token})
	b.waitFor("Unlocked")
}

// The keys of WebDriver.
const tab, enter, escape = "\ue004", "\ue007", "\ue00c"

// waitFocused waits until the element whose id ends so has the focus, and is on the screen.
func (b *browser) waitFocused(suffix string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf(`document.activeElement.id.endsWith(%q) && (box => box.top >= 0 && box.bottom <= innerHeight)(document.activeElement.getBoundingClientRect())`, suffix))
}

func (b *browser) press(key string) {
	b.t.Helper()
	call[any](b, "POST", "/actions", object{"actions": []object{{"type": "key", "id": "keys", "actions": []object{
		{"type": "keyDown", "value": key}, {"type": "keyUp", "value": key},
	}}}})
}

// doubleClick selects the word at the left edge of an element.
func (b *browser) doubleClick(selector string) {
	b.t.Helper()
	b.element(selector)
	at := evaluate[[]int](b, fmt.Sprintf(`(e => (e.scrollIntoView({block: "center"}), [e.getClientRects()[0].x + 6, e.getClientRects()[0].y + 9].map(Math.round)))(document.querySelector(%q))`, selector))
	down, up := object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0}
	call[any](b, "POST", "/actions", object{"actions": []object{{"type": "pointer", "id": "mouse", "actions": []object{
		{"type": "pointerMove", "x": at[0], "y": at[1]}, down, up, down, up,
	}}}})
}

func (b *browser) resize(width, height int) {
	call[any](b, "POST", "/goog/cdp/execute", object{"cmd": "Emulation.setDeviceMetricsOverride", "params": object{
		"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false,
	}})
}

// inspectOnAPhone requires that all can be read and tapped at a width of 390 pixels.
func (b *browser) inspectOnAPhone(name string) {
	b.t.Helper()
	b.resize(390, 800)
	defer b.resize(1240, 1000)
	faults := evaluate[[]string](b, `[...document.querySelectorAll("body *")].filter(e => e.checkVisibility()).flatMap(e => {
		const box = e.getBoundingClientRect(), worded = [...e.childNodes].some(n => n instanceof Text && n.data.trim());
		const fault = e.matches("button, input:not([type=checkbox]), td label") && Math.min(box.width, box.height) < 44 ? "too small to tap"
			: worded && parseFloat(getComputedStyle(e).fontSize) * (e.getScreenCTM?.().a ?? 1) < 12 ? "too small to read"
			: box.right > innerWidth || e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1 ? "cut off" : "";
		return fault ? [fault + ": " + e.outerHTML.slice(0, 80)] : [];
	})`)
	if len(faults) > 0 {
		b.t.Errorf("%s: %q", name, faults[:min(len(faults), 5)])
	}
	b.inspect(name)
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
