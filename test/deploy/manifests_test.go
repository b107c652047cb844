package deploy

import (
	"os"
	"testing"
)

func TestTheManifestsAreWhatTheChartRenders(t *testing.T) {
	fresh := t.TempDir()
	must(t, os.CopyFS(fresh, os.DirFS("k8s")))
	run(t, "scripts/render-k8s.sh", fresh)
	t.Log("if they differ, run scripts/render-k8s.sh")
	run(t, "diff", "--recursive", "--unified", "k8s", fresh)
}

func TestKustomizeGivesThePodsTheChartsVariables(t *testing.T) {
	for dir, values := range map[string]string{"k8s": "", "k8s/trial": "trial: {kafka: {enabled: true}}"} {
		plain, charted := split(t, run(t, "kubectl", "kustomize", dir)), render(t, values)
		got, want := plain.environment(t, plain.deployment(t).Template), charted.environment(t, charted.deployment(t).Template)
		requireVariables(t, got, want)
		requireVariables(t, want, got)
	}
}
