package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestOnKubernetes(t *testing.T) {
	entrypoint(t) // Compiling would starve a control plane that is starting.
	plane := startControlPlane(t)
	for name, test := range map[string]func(*testing.T, namespace){
		"chart":       outputIsExactThroughScalingRolloutsAndAForcedDelete,
		"manifests":   theManifestsRunKongoThroughAnOverlay,
		"volume":      eachPodOfAStatefulSetClaimsAVolumeForItsState,
		"statefulset": aStaticMemberKeepsItsPartitionsThroughARestart,
		"simulator":   theSimulatorsJobFeedsTheService,
		"admission":   theTrialAndTheOptionsAreAdmitted,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, plane.newNamespace(t, name))
		})
	}
}

// valuesFor points a release at the test's broker.
func valuesFor(k *harness.Kafka) string {
	return fmt.Sprintf("kafka: {brokers: %q, prefix: %q}\n", k.Brokers, k.Prefix)
}

func outputIsExactThroughScalingRolloutsAndAForcedDelete(t *testing.T, ns namespace) {
	const deployment = "deployment/kongo"
	k := harness.NewKafka(t)
	startNode(t, ns, k)
	ns.helm("install", valuesFor(k), "--set=replicas=1", "--wait", "--timeout="+harness.Patience.String())
	load := startLoad(t, k)
	load.waitWorking(1)

	var pods []string
	for _, n := range []int{4, 0, 2} {
		ns.kubectl("scale", deployment, fmt.Sprint("--replicas=", n))
		pods = ns.waitRolledOut(deployment, n)
		if n == 0 {
			load.waitMoreEvents()
		} else {
			load.waitWorking(n)
		}
	}

	requireAllReplaced := func() {
		t.Helper()
		old := pods
		if pods = ns.waitRolledOut(deployment, 2); slices.Contains(old, pods[0]) || slices.Contains(old, pods[1]) {
			t.Fatalf("the pods were %v and are %v", old, pods)
		}
		load.waitWorking(2)
	}
	ns.kubectl("rollout", "restart", deployment)
	requireAllReplaced()
	// A changed setting rolls the pods, and the count stays as kubectl left it.
	ns.helm("upgrade", valuesFor(k), "--set=replicas=null,settings.WORKERS=8")
	requireAllReplaced()

	before := k.Members(group)
	ns.kubectl("delete", pods[0], "--force", "--grace-period=0")
	// The killed member holds its partitions until its session ends.
	harness.Eventually(t, "a new member to take the killed one's place", func() bool {
		now := k.Members(group)
		return len(now) == 2 && (now[0].ID != before[0].ID || now[1].ID != before[1].ID)
	})
	ns.waitRolledOut(deployment, 2)
	load.waitWorking(2)
	load.finishExact()
}

func theManifestsRunKongoThroughAnOverlay(t *testing.T, ns namespace) {
	k := harness.NewKafka(t)
	overlay := t.TempDir()
	must(t, os.CopyFS(filepath.Join(overlay, "k8s"), os.DirFS("k8s")))
	writeFile(t, filepath.Join(overlay, "kustomization.yaml"), fmt.Sprintf(`
resources: [k8s]
configMapGenerator:
  - name: kongo
    behavior: merge
    literals: ["KAFKA_BROKERS=%s", "KAFKA_PREFIX=%s"]
`, k.Brokers, k.Prefix))
	startNode(t, ns, k)
	ns.kubectl("apply", "-k", overlay)
	ns.waitRolledOut("deployment/kongo", 3)
	load := startLoad(t, k)
	load.waitWorking(3)
	load.finishExact()
}

func aStaticMemberKeepsItsPartitionsThroughARestart(t *testing.T, ns namespace) {
	const statefulSet = "statefulset/kongo"
	k := harness.NewKafka(t)
	startNode(t, ns, k)
	ns.helm("install", valuesFor(k), "--set=kind=StatefulSet,replicas=2")
	ns.waitRolledOut(statefulSet, 2)
	load := startLoad(t, k)
	load.waitWorking(2)

	// Kafka makes a static member's id from its instance id.
	owned := func(pod string) []int32 {
		for _, member := range k.Members(group) {
			if strings.HasPrefix(member.ID, pod+"."+ns.name+"-") {
				return member.Partitions[eventsTopic]
			}
		}
		return nil
	}
	before := owned("kongo-0")
	ns.kubectl("delete", "pod/kongo-0", "--timeout="+harness.Patience.String())
	if away := owned("kongo-0"); len(away) == 0 || !slices.Equal(away, before) {
		t.Errorf("kongo-0 had the partitions %v, and has %v once deleted", before, away)
	}
	load.waitWorking(2)
	if after := owned("kongo-0"); !slices.Equal(after, before) {
		t.Errorf("kongo-0 had the partitions %v, and came back to %v", before, after)
	}
	load.finishExact()
}

func theSimulatorsJobFeedsTheService(t *testing.T, ns namespace) {
	k := harness.NewKafka(t)
	startNode(t, ns, k)
	ns.helm("install", valuesFor(k)+"trial: {simulator: {enabled: true, args: [simulate, --goods=400, --rounds=2]}}", "--set=replicas=1")
	ns.kubectl("wait", "jobs", "--all", "--for=condition=Complete", "--timeout="+harness.Patience.String())
	requireExact(t, k)
}

// These pods stay pending: they need the broker's image, Secrets or the cluster's DNS.
func theTrialAndTheOptionsAreAdmitted(t *testing.T, ns namespace) {
	ns.kubectl("apply", "-k", "k8s/trial")
	ns.helm("install", credentials+`
fullnameOverride: billing
autoscaling: {mode: hpa}
monitoring: {dashboard: {enabled: true}}`)
	harness.Eventually(t, "three replicas, a broker, a simulator and the autoscaled replica", func() bool { return len(ns.pods()) == 6 })
}

func eachPodOfAStatefulSetClaimsAVolumeForItsState(t *testing.T, ns namespace) {
	ns.helm("install", "{kind: StatefulSet, replicas: 2, stateVolume: {size: 1Gi}}")
	ns.kubectl("wait", "--for=create", "pvc/state-kongo-0", "pvc/state-kongo-1", "--timeout="+harness.Patience.String())
}
