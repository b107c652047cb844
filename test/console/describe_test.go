package console_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	asyncapi "github.com/asyncapi/spec-json-schemas/v6"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/listener"
)

type Stamp struct {
	At time.Time `json:"at"`
}

type Part struct {
	Stamp
	Name   string            `json:"name"`
	Count  int               `json:"count,string"`
	Parts  []Part            `json:"parts"`
	Spare  *Part             `json:"spare"`
	Notes  map[string][]byte `json:"notes"`
	Hidden bool              `json:"-"`
}

type tagged struct {
	Part   Part   `kafka:"payload"`
	Reason string `kafka:"header=reason,required"`
}

type settings struct {
	Currency string `default:"EUR" desc:"What prices are in."`
	Password string `required:"true" secret:"true"`
}

// varied uses all that there is to describe. Nothing of it may run.
func varied(t *testing.T) fx.Option {
	unbuilt := func() billing { t.Error("a constructor ran"); return billing{} }
	return fx.Options(kongo.Module, app.Settings[settings]("SHOP"), fx.Invoke(func() { unbuilt() }),
		listener.Produces[string]("eu/notes"), listener.Requests[Part, int]("questions", "answers"),
		listener.For(unbuilt, listener.Group("parts"), listener.Topics("${PARTS}", "${MORE:spares}"), listener.RetryTopics(time.Second),
			listener.Respond(`odd"] --> <b>`, func(billing, context.Context, tagged) (int64, error) { return 0, nil }, listener.SendTo("counts", listener.Format(codec.BigEndian))),
			listener.OnDeadLetter(billing.Refunded)),
		listener.For(unbuilt, listener.Group("all"), listener.TopicPattern(`logs\..*`), listener.OnBatch(func(billing, context.Context, []Part) error { return nil }, listener.Batch{})))
}

// describe takes over standard output, so its callers are not parallel.
func describe(t *testing.T, what string, modules ...fx.Option) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = file
	env := map[string]string{"HEADWATER_DESCRIBE": what, "KAFKA_PREFIX": "test.", "KAFKA_SASL_PASSWORD": "hunter2", "KAFKA_BROKERS": "127.0.0.1:1"}
	if err := app.RunContext(t.Context(), app.Env(env), varied(t), fx.Options(modules...)); err != nil {
		t.Fatal(err)
	}
	_ = file.Close()
	text, _ := os.ReadFile(file.Name())
	return string(text)
}

func requireLines(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(`(?m)^\s*` + pattern + `\s*$`).MatchString(text) {
			t.Errorf("no line is %s in:\n%s", pattern, text)
		}
	}
}

func TestAServiceListsItsSettingsWhichAreAllDocumented(t *testing.T) {
	text := describe(t, "Settings")
	requireLines(t, text, `SHOP_CURRENCY +EUR +What prices are in\.`, `SHOP_PASSWORD +\(required\) +Secret; or set SHOP_PASSWORD_FILE\.`,
		`PARTS +\(required\) .*`, `MORE +spares .*`, `KAFKA_BROKERS +localhost:9092`, `SHUTDOWN_TIMEOUT +25s`)
	if strings.Contains(text, "hunter2") {
		t.Error("a secret was printed")
	}
	general, _ := os.ReadFile("../../docs/settings.md")
	security, _ := os.ReadFile("../../docs/security.md")
	for line := range strings.Lines(text) {
		name := strings.Fields(line)[0]
		if !regexp.MustCompile(`^(VARIABLE|SHOP_.*|PARTS|MORE)$`).MatchString(name) && !bytes.Contains(append(general, security...), []byte(name)) {
			t.Errorf("%s is not documented", name)
		}
	}
}

func TestAServiceDrawsItsTopology(t *testing.T) {
	text := describe(t, "topology")
	id := func(label string) string {
		return regexp.MustCompile(`(n\d+)\W+"` + label + `"[^|]`).FindStringSubmatch(text)[1]
	}
	requireLines(t, text, "flowchart LR",
		id("kongo.events")+` -->\|"rfid.load"\| `+id("Load"), id("Load")+" --- "+id("goods"), id("kongo")+" --> "+id("kongo.violations"),
		id("parts")+` -\.->\|"failed"\| `+id("spares-retry"), id("spares-dlt")+" --> "+id("Refunded"))
	if strings.Contains(text, "<b>") || text != describe(t, "topology") {
		t.Errorf("a name became markup, or the order changes:\n%s", text)
	}
}

func compile(t *testing.T, text, fragment string) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource("urn:schema", parse(t, text)); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile("urn:schema" + fragment)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func parse(t *testing.T, text string) any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestTheAsyncAPIDocumentIsValidAndItsSchemasFitTheRecords(t *testing.T) {
	text := describe(t, "asyncapi")
	official, err := asyncapi.Get("3.0.0-without-$id")
	if err != nil || official == nil {
		t.Fatalf("no official schema: %v", err)
	}
	standard := compile(t, string(official), "")
	if err := standard.Validate(parse(t, text)); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	if standard.Validate(parse(t, strings.Replace(text, `"receive"`, `"listen"`, 1))) == nil {
		t.Error("the official schema accepts a wrong action")
	}
	requireLines(t, text, `"address": "test.kongo.events",`, `"const": "rfid.load"`, `"address": null,`)
	for _, ref := range regexp.MustCompile(`"\$ref": "#/(.*)"`).FindAllStringSubmatch(text, -1) {
		at := parse(t, text)
		for key := range strings.SplitSeq(ref[1], "/") {
			if at = at.(object)[key]; at == nil {
				t.Fatalf("%s leads nowhere", ref[1])
			}
		}
	}

	part := compile(t, text, "#/components/schemas/console_test.Part")
	good, _ := json.Marshal(Part{Name: "wheel", Count: 2, Parts: []Part{{Spare: &Part{}}}, Notes: map[string][]byte{"a": {1}}})
	if err := part.Validate(parse(t, string(good))); err != nil {
		t.Error(err)
	}
	for _, bad := range []string{`"at":1`, `"count":2`, `"parts":[{"spare":{"name":1}}]`, `"notes":{"a":[1]}`} {
		if part.Validate(parse(t, fmt.Sprintf("{%s}", bad))) == nil {
			t.Errorf("the schema accepts %s", bad)
		}
	}
}
