package deploy

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const chart = "deployments/chart"

// manifests holds YAML documents by KIND/NAME.
type manifests map[string]string

// template renders the release kongo in the namespace shop, with values in YAML.
func template(t *testing.T, values string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "helm", "template", "kongo", chart, "--namespace=shop", "--values=-")
	cmd.Stdin = strings.NewReader(values)
	return output(cmd)
}

func render(t *testing.T, values string) manifests {
	t.Helper()
	text, err := template(t, values)
	must(t, err)
	return split(t, text)
}

func split(t *testing.T, text string) manifests {
	t.Helper()
	all := manifests{}
	for document := range strings.SplitSeq(text, "\n---\n") {
		var head metav1.PartialObjectMetadata
		must(t, yaml.Unmarshal([]byte(document), &head))
		all[head.Kind+"/"+head.Name] = document
	}
	return all
}

func (m manifests) names() []string { return slices.Sorted(maps.Keys(m)) }

// object decodes the one object whose KIND/NAME starts so. A field that T lacks fails the test.
func object[T any](t *testing.T, m manifests, name string) (decoded T) {
	t.Helper()
	for _, candidate := range m.names() {
		if candidate == name || m[name] == "" && strings.HasPrefix(candidate, name) {
			must(t, yaml.UnmarshalStrict([]byte(m[candidate]), &decoded))
			return decoded
		}
	}
	t.Fatalf("no %s among %v", name, m.names())
	return decoded
}

// custom is a custom resource, whose Go types would bring in a whole operator.
type custom[Spec any] struct {
	metav1.PartialObjectMetadata
	Spec Spec
}

func (m manifests) deployment(t *testing.T) appsv1.DeploymentSpec {
	t.Helper()
	return object[appsv1.Deployment](t, m, "Deployment/kongo").Spec
}

// environment returns the variables that the release gives a pod.
func (m manifests) environment(t *testing.T, pod corev1.PodTemplateSpec) map[string]string {
	t.Helper()
	env, err := containerEnvironment(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "kongo-0", Namespace: "shop"}, Spec: pod.Spec},
		func(name string) (map[string]string, error) {
			return object[corev1.ConfigMap](t, m, "ConfigMap/"+name).Data, nil
		})
	must(t, err)
	return env
}

// requireYAML compares a value with the YAML of its whole content.
func requireYAML[T any](t *testing.T, got T, want string) {
	t.Helper()
	var wanted T
	must(t, yaml.UnmarshalStrict([]byte(want), &wanted))
	gotText, err := yaml.Marshal(got)
	must(t, err)
	wantText, err := yaml.Marshal(wanted)
	must(t, err)
	if string(gotText) != string(wantText) {
		t.Errorf("got\n%swant\n%s", gotText, wantText)
	}
}

func requireVariables(t *testing.T, env, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if env[name] != value {
			t.Errorf("%s is %q, want %q", name, env[name], value)
		}
	}
}
