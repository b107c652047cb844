package deploy

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// node plays the scheduler and the kubelet for one namespace: it runs each pod
// as a local process. Where a kubelet would restart a container, it fails the
// test. The goroutine in run owns its state.
type node struct {
	client     *rest.RESTClient
	namespace  string
	program    string
	brokers    string
	dir        string
	freeAddrs  []string
	containers map[types.UID]*container
}

// startNode runs only pods that connect to k.
func startNode(t *testing.T, ns namespace, k *harness.Kafka) {
	t.Helper()
	const mostPods = 24
	n := &node{
		client: ns.plane.coreClient(t), namespace: ns.name, program: entrypoint(t), brokers: k.Brokers,
		dir: t.TempDir(), containers: map[types.UID]*container{},
	}
	for range mostPods {
		n.freeAddrs = append(n.freeAddrs, harness.FreeAddr(t))
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := n.run(t.Context()); t.Context().Err() == nil {
			t.Errorf("node: %v", err)
		}
	}()
	t.Cleanup(func() {
		<-done
		for _, c := range n.containers {
			c.process.Kill()
			if t.Failed() {
				t.Logf("the output of pod %s ends:\n%s", c.name, c.lastOutput())
			}
		}
	})
}

func (n *node) run(ctx context.Context) error {
	tick := time.NewTicker(200 * time.Millisecond)
	defer tick.Stop()
	for {
		if err := n.sync(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick.C:
		}
	}
}

func (n *node) sync(ctx context.Context) error {
	var pods corev1.PodList
	if err := n.client.Get().Namespace(n.namespace).Resource("pods").Do(ctx).Into(&pods); err != nil {
		return err
	}
	listed := map[types.UID]bool{}
	for _, pod := range pods.Items {
		listed[pod.UID] = true
		// A pod that changed since the listing is seen again at the next one.
		if err := n.syncPod(ctx, &pod); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return fmt.Errorf("pod %s: %w", pod.Name, err)
		}
	}
	for uid, c := range n.containers {
		if !listed[uid] {
			// A forced delete leaves no grace period.
			c.process.Kill()
		}
	}
	return nil
}

func (n *node) syncPod(ctx context.Context, pod *corev1.Pod) error {
	request := func(verb string) *rest.Request {
		return n.client.Verb(verb).Namespace(n.namespace).Resource("pods").Name(pod.Name)
	}
	if pod.Spec.NodeName == "" {
		// Only a bound pod is deleted gracefully.
		return request("POST").SubResource("binding").Body(&corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: "local"},
		}).Do(ctx).Error()
	}
	c, deleted := n.containers[pod.UID], pod.DeletionTimestamp != nil
	if c == nil && !deleted {
		return n.start(ctx, pod)
	}
	if c != nil {
		phase, err := c.sync(ctx, pod)
		if err != nil {
			return err
		}
		if setStatus(pod, phase, c.ready) {
			return request("PUT").SubResource("status").Body(pod).Do(ctx).Error()
		}
	}
	if deleted && pod.Status.Phase != corev1.PodRunning {
		options := metav1.NewDeleteOptions(0)
		options.Preconditions = metav1.NewUIDPreconditions(string(pod.UID))
		return request("DELETE").Body(options).Do(ctx).Error()
	}
	return nil
}

func (n *node) start(ctx context.Context, pod *corev1.Pod) error {
	env, err := containerEnvironment(pod, func(name string) (map[string]string, error) {
		var settings corev1.ConfigMap
		err := n.client.Get().Namespace(n.namespace).Resource("configmaps").Name(name).Do(ctx).Into(&settings)
		return settings.Data, err
	})
	switch {
	case err != nil:
		return err
	case env["KAFKA_BROKERS"] != n.brokers:
		return fmt.Errorf("it would connect to %q, which is not this test's broker", env["KAFKA_BROKERS"])
	case len(n.freeAddrs) == 0:
		return errors.New("no address is left for it")
	}
	c, err := startContainer(pod, n.program, env, n.freeAddrs[0], n.dir)
	if err == nil {
		n.containers[pod.UID], n.freeAddrs = c, n.freeAddrs[1:]
	}
	return err
}

// setStatus reports whether it changed anything.
func setStatus(pod *corev1.Pod, phase corev1.PodPhase, ready bool) bool {
	status := corev1.ConditionFalse
	if ready {
		status = corev1.ConditionTrue
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == status && pod.Status.Phase == phase {
			return false
		}
	}
	pod.Status.Phase = phase
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: status, LastTransitionTime: metav1.Now()}}
	return true
}
