package deploy

import (
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// namespace is one test's part of a control plane. It enforces the "restricted" pod security level.
type namespace struct {
	t     *testing.T
	plane *controlPlane
	name  string
}

func (c *controlPlane) newNamespace(t *testing.T, name string) namespace {
	t.Helper()
	ns := namespace{t, c, name}
	ns.kubectl("create", "namespace", name)
	ns.kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
	// The controller that would make it is off.
	ns.kubectl("create", "serviceaccount", "default")
	// Admission learns of the label a moment later.
	harness.Eventually(t, "a pod with no security context to be refused", func() bool {
		_, err := ns.try("", "kubectl", "run", "lax", "--image=lax", "--dry-run=server")
		return err != nil && strings.Contains(err.Error(), `violates PodSecurity "restricted`)
	})
	return ns
}

func (ns namespace) try(stdin, program string, args ...string) (string, error) {
	cmd := ns.plane.command(ns.t, program, append(args, "--namespace="+ns.name)...)
	cmd.Stdin = strings.NewReader(stdin)
	return output(cmd)
}

func (ns namespace) kubectl(args ...string) string {
	ns.t.Helper()
	out, err := ns.try("", "kubectl", args...)
	must(ns.t, err)
	return out
}

// helm installs or upgrades the release kongo, with values in YAML.
func (ns namespace) helm(verb, values string, args ...string) {
	ns.t.Helper()
	_, err := ns.try(values, "helm", append([]string{verb, "kongo", chart, "--values=-"}, args...)...)
	must(ns.t, err)
}

func (ns namespace) pods() []string {
	ns.t.Helper()
	return strings.Fields(ns.kubectl("get", "pods", "--output=name"))
}

// waitRolledOut waits until the workload is up to date and ready, and the namespace has only n pods.
func (ns namespace) waitRolledOut(workload string, n int) (pods []string) {
	ns.t.Helper()
	ns.kubectl("rollout", "status", workload, "--timeout="+harness.Patience.String())
	harness.Eventually(ns.t, "the other pods to go", func() bool {
		pods = ns.pods()
		return len(pods) == n
	})
	return pods
}
