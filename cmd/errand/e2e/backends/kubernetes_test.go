//go:build backends

package backends

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/kube"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

const namespace = "errand-sandboxes"

func newKubernetes(t *testing.T, change func(*kube.Config)) *kube.Backend {
	config := kube.Config{
		Kubeconfig: server(t, "KUBERNETES") + "/errand.kubeconfig", Namespace: namespace, Image: guestImage, StartTimeout: e2e.WaitLimit,
	}
	if change != nil {
		change(&config)
	}
	backend, err := kube.New(config)
	require.NoError(t, err)
	return backend
}

// inCluster runs one of the harness's programs for the cluster.
func inCluster(t *testing.T, program, input string, args ...string) string {
	dir := server(t, "KUBERNETES")
	cmd := exec.Command(dir+"/"+program, args...)
	cmd.Env = []string{"HOME=" + dir, "KUBECONFIG=" + dir + "/admin.kubeconfig"}
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func kubectl(t *testing.T, args ...string) string {
	return inCluster(t, "kubectl", "", append([]string{"-n", namespace}, args...)...)
}

func kubernetesSettings(t *testing.T) string {
	return fmt.Sprintf("sandbox: {backend: kubernetes, image: %q, kubernetes: {kubeconfig: %q, guest_image: %q, cpu_request: 0.1}}",
		plainImage, server(t, "KUBERNETES")+"/errand.kubeconfig", guestImage)
}

func TestKubernetesConforms(t *testing.T) {
	t.Parallel()
	sandboxtest.Conformance(t, newKubernetes(t, nil))
}

func TestKubernetesMainJob(t *testing.T) {
	t.Parallel()
	w, _ := e2e.MainJob(t, e2e.OnBackend{
		Backend: "kubernetes", Isolation: "container", WhileWaiting: occupy, Policy: "setup: [{run: [mkdir, /home/errand/deps]}]\n",
		Settings: kubernetesSettings(t) + "\ngates: {delete_after_run: false}", // which must not be said to have kept a pod
		Check:    `test ! -e /var/run/secrets; test "$(whoami)" = errand`, BringsTools: true,
	})
	log := w.Must("jobs", "logs", w.Jobs()[0].ID)
	assert.Equal(t, 1, strings.Count(log, "Making the warm set-up"), "every later pod starts warm:\n%s", log)
}

// The tests that change the whole cluster are not parallel.

func TestKubernetesThatIgnoresThePolicyFailsTheProbe(t *testing.T) {
	inCluster(t, "firewall", "", "off")
	defer inCluster(t, "firewall", "", "on")
	w := e2e.New(t, e2e.Options{Settings: kubernetesSettings(t)})
	issue := w.Label()
	said := w.Errand("doctor").Stdout
	t.Log(said)
	assert.Regexp(t, `FAIL +egress: .*connected to 10.96.0.1:443 without the proxy.*\n +Fix: .*enforces NetworkPolicy`, said)
	w.AwaitJob(1, job.Failed)
	w.AwaitComment(issue, "require_verified_egress")

	assert.JSONEq(t, `{"podSelector": {"matchLabels": {"app.kubernetes.io/name": "errand-sandbox"}}, "policyTypes": ["Ingress", "Egress"]}`,
		kubectl(t, "get", "networkpolicy", "errand-sandboxes", "-o", "jsonpath={.spec}"))
	assert.Empty(t, kubectl(t, "get", "pods", "-o", "name"))
}

func TestKubernetesRefusesANamespaceThatAllowsTraffic(t *testing.T) {
	inCluster(t, "kubectl", `{"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "open"},
		"spec": {"podSelector": {}, "egress": [{}]}}`, "-n", namespace, "create", "-f", "-")
	defer kubectl(t, "delete", "networkpolicy", "open")
	assertRefused(t, try(t, newKubernetes(t, nil)), sandbox.CodeEgress, "the NetworkPolicy open allows")
}

func TestKubernetesPod(t *testing.T) {
	t.Parallel()
	backend := newKubernetes(t, func(c *kube.Config) {
		c.RuntimeClass = "plain"
		c.GuestImage = guestImage
		c.Images = map[string]string{"other": otherImage}
		c.NodeSelector = map[string]string{"kubernetes.io/os": "linux"}
		c.ImagePullSecrets = []string{"registry"}
	})
	box := sandboxtest.Open(t, backend, sandbox.Spec{Image: "other"})
	assert.Equal(t, "other\n", sandboxtest.Shell(t, box, "echo $FLAVOUR"))
	fields := strings.Fields(kubectl(t, "get", "pods", "-o", `jsonpath={range .items[?(@.spec.runtimeClassName=="plain")]}`+
		"{.metadata.name} {.spec.automountServiceAccountToken} {.spec.imagePullSecrets[0].name}{end}"))
	require.Len(t, fields, 3)
	assert.Equal(t, []string{"false", "registry"}, fields[1:])
	assert.Empty(t, kubectl(t, "logs", fields[0], "-c", "sandbox"), "nothing of the stream is logged")

	kubectl(t, "delete", "pod", fields[0])
	_, err := box.Run(t.Context(), sandbox.Command{Args: []string{"true"}})
	assert.Equal(t, sandbox.CodeBroken, sandbox.CodeOf(err), err)
}

func TestKubernetesSaysWhatToChange(t *testing.T) {
	t.Parallel()
	for text, change := range map[string]func(*kube.Config){
		"sandbox.kubernetes.guest_image":  func(c *kube.Config) { c.Image = plainImage },
		`RuntimeClass "absent" not found`: func(c *kube.Config) { c.RuntimeClass = "absent" },
		"cannot list resource":            func(c *kube.Config) { c.Namespace = "default" },
	} {
		assertRefused(t, try(t, newKubernetes(t, change)), sandbox.CodeUnavailable, text)
	}
	assert.ErrorContains(t, try(t, newKubernetes(t, func(c *kube.Config) {
		c.NodeSelector = map[string]string{"pool": "absent"}
		c.StartTimeout = time.Second
	})), "still Pending")
}
