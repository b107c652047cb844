package deploy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// controlPlane is etcd, kube-apiserver and the workload controllers, all on
// loopback. It has no scheduler and no kubelet: see node.
type controlPlane struct {
	dir, kubeconfig string
	config          rest.Config
}

func startControlPlane(t *testing.T) *controlPlane {
	t.Helper()
	dir, addr := t.TempDir(), harness.FreeAddr(t)
	c := &controlPlane{dir: dir, config: rest.Config{
		Host:            "https://" + addr,
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(dir, "apiserver.crt")},
	}}
	c.kubeconfig = writeFile(t, filepath.Join(dir, "kubeconfig"), fmt.Sprintf(`
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
`, c.config.Host, c.config.CAFile, c.config.BearerToken))

	etcd, peer := "http://"+harness.FreeAddr(t), "http://"+harness.FreeAddr(t)
	harness.Start(t, "etcd", nil, "--data-dir="+filepath.Join(dir, "etcd"), "--logger=zap", "--log-level=warn",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)

	host, port, err := net.SplitHostPort(addr)
	must(t, err)
	key := writeFile(t, filepath.Join(dir, "accounts.key"), signingKey(t))
	tokens := writeFile(t, filepath.Join(dir, "tokens.csv"), c.config.BearerToken+",test,test,system:masters\n")
	server := harness.Start(t, "kube-apiserver", nil, "--etcd-servers="+etcd, "--cert-dir="+dir,
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port,
		// The reconciler would publish this server's address, and refuses a loopback one.
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--authorization-mode=RBAC", "--token-auth-file="+tokens, "--service-account-issuer="+c.config.Host,
		"--service-account-key-file="+key, "--service-account-signing-key-file="+key)
	server.WaitOutput("Serving securely")
	harness.Eventually(t, "the API server to turn ready", func() bool {
		_, err := output(c.command(t, "kubectl", "get", "--raw=/readyz"))
		return err == nil
	})

	harness.Start(t, "kube-controller-manager", nil, "--kubeconfig="+c.kubeconfig, "--secure-port=0",
		"--leader-elect=false", "--controllers=deployment,replicaset,statefulset,job")
	return c
}

func signingKey(t *testing.T) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
}

// command inherits no variable, so that it cannot reach a cluster of the developer's.
func (c *controlPlane) command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = []string{"HOME=" + c.dir, "KUBECONFIG=" + c.kubeconfig}
	return cmd
}

// coreClient knows only core/v1. The generated clientset would compile every API group.
func (c *controlPlane) coreClient(t *testing.T) *rest.RESTClient {
	t.Helper()
	scheme := runtime.NewScheme()
	must(t, corev1.AddToScheme(scheme))
	config := c.config
	config.APIPath, config.GroupVersion, config.QPS = "/api", &corev1.SchemeGroupVersion, -1
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(&config)
	must(t, err)
	return client
}
