package config

import (
	"regexp"
	"strings"
	"time"
)

// Where the allowed traffic of an SSH machine's sandboxes leaves from.
const (
	EgressFromServer  = "server"
	EgressFromMachine = "machine"
)

var (
	imageReference = regexp.MustCompile(`^\w[\w.:/@-]*$`)
	kubernetesName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
)

// Docker is the engine of the backends docker and gvisor.
type Docker struct {
	// Host is empty for DOCKER_HOST, or else the usual socket.
	Host          string `yaml:"host"`
	CertDir       string `yaml:"cert_dir" path:"host"`
	GVisorRuntime string `yaml:"gvisor_runtime"`
}

// Kubernetes is the cluster of that backend.
type Kubernetes struct {
	// Kubeconfig is empty for the service account of the server's own pod.
	Kubeconfig   string `yaml:"kubeconfig" path:"host"`
	Context      string `yaml:"context"`
	Namespace    string `yaml:"namespace"`
	RuntimeClass string `yaml:"runtime_class"`
	// Isolation is what RuntimeClass gives. Errand takes the operator's word for it.
	Isolation        string            `yaml:"isolation"`
	GuestImage       string            `yaml:"guest_image"`
	NodeSelector     map[string]string `yaml:"node_selector"`
	ImagePullSecrets []string          `yaml:"image_pull_secrets"`
	CPURequest       float64           `yaml:"cpu_request"`
	MemoryRequest    Size              `yaml:"memory_request"`
	StartTimeout     time.Duration     `yaml:"start_timeout"`
}

// SSH is the machine of that backend. Program, Dir and Toolchains are paths on it.
type SSH struct {
	Host       string   `yaml:"host"`
	User       string   `yaml:"user"`
	KeyFile    string   `yaml:"key_file" path:"host"`
	HostKey    string   `yaml:"host_key"`
	Egress     string   `yaml:"egress"`
	Program    string   `yaml:"program"`
	Dir        string   `yaml:"dir"`
	Toolchains []string `yaml:"toolchains"`
}

// validateBackend checks the settings that a backend cannot do without, once one has been chosen.
func (s Sandbox) validateBackend(r *report, key, backend string) {
	if !r.given(key) || !r.choice(key, backend, backends...) {
		return
	}
	need := func(setting, value, what string) {
		if value == "" {
			r.at(key, "is %s, which needs sandbox.%s; give %s", backend, setting, what)
		}
	}
	switch backend {
	case BackendDocker, BackendGVisor, BackendKubernetes:
		need("image", s.Image, "the image that commands run in")
	case BackendAzure:
		s.Azure.require(need)
	case BackendSSH:
		need("ssh.host", s.SSH.Host, "the machine's name or address")
		need("ssh.user", s.SSH.User, "the account there")
		need("ssh.key_file", s.SSH.KeyFile, "a private key that the account accepts")
		need("ssh.host_key", s.SSH.HostKey, "the line in the machine's /etc/ssh/ssh_host_ed25519_key.pub")
	}
}

func isImage(reference string) bool {
	return reference == "" || imageReference.MatchString(reference) && !strings.Contains(reference, "..")
}

func (k Kubernetes) validate(r *report) {
	const section = "sandbox.kubernetes."
	if k.Isolation != isolations[1] && k.RuntimeClass == "" {
		r.at(section+"isolation", "is more than an ordinary pod has; name the runtime_class that gives it, or remove the line")
	}
	if k.Context != "" && k.Kubeconfig == "" {
		r.at(section+"context", "means nothing without kubeconfig; name that file, or remove the line")
	}
	if k.StartTimeout <= 0 {
		r.at(section+"start_timeout", "must be above zero, such as 10m")
	}
}
