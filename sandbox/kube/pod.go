package kube

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/image"
)

const (
	nameLabel, nameValue = "app.kubernetes.io/name", "errand-sandbox"
	workspaceAnnotation  = "errand/workspace"
	containerName        = "sandbox"

	// Each pod has a user of its own from this range. A pod cannot ask for a limit on processes, and the rlimit that
	// the guest sets counts all of a user's on the node.
	firstUser, users = 1 << 30, 1 << 29
	// diskMargin lets the guest's polling, which can name the limit, come before the kubelet's eviction.
	diskMargin = 2 << 30
)

func podLabels() map[string]string { return map[string]string{nameLabel: nameValue} }

// pod describes a sandbox that meets the restricted pod security standard. Its first container lays out the one
// volume, with the guest, so that the second can have any image.
func (b *Backend) pod(spec sandbox.Spec, reference string) pod {
	const volumeName, staging = "sandbox", "/errand"
	prepare := container{
		Name: "prepare", Image: cmp.Or(b.config.GuestImage, reference), WorkingDir: "/",
		Command:      []string{cmp.Or(b.config.Guest, image.DefaultGuest), "guest", "install", staging},
		VolumeMounts: []volumeMount{{Name: volumeName, MountPath: staging}},
		Resources:    b.resources(spec.Limits), TerminationMessagePolicy: "FallbackToLogsOnError",
	}
	prepare.SecurityContext.ReadOnlyRootFilesystem = true
	prepare.SecurityContext.Capabilities.Drop = []string{"ALL"}

	main := prepare
	main.Name = containerName
	main.Image = reference
	// The kubelet fills in the address of the API server's Service, which every pod reaches unless a policy holds.
	main.Command = []string{image.GuestPath, "guest", "wait", "$(KUBERNETES_PORT_443_TCP_ADDR)", "$(KUBERNETES_PORT_443_TCP_PORT)"}
	main.VolumeMounts = []volumeMount{
		{Name: volumeName, SubPath: "guest", MountPath: image.GuestPath, ReadOnly: true},
		{Name: volumeName, SubPath: "passwd", MountPath: "/etc/passwd", ReadOnly: true},
		{Name: volumeName, SubPath: "group", MountPath: "/etc/group", ReadOnly: true},
		{Name: "shm", MountPath: "/dev/shm"},
	}
	for _, folder := range image.Folders {
		main.VolumeMounts = append(main.VolumeMounts, volumeMount{Name: volumeName, SubPath: folder.Name, MountPath: folder.Path})
	}
	for _, pair := range image.Env() {
		name, value, _ := strings.Cut(pair, "=")
		main.Env = append(main.Env, named{Name: name, Value: value})
	}

	var disk emptyDir
	if spec.Limits.DiskBytes > 0 {
		disk.SizeLimit = strconv.FormatInt(spec.Limits.DiskBytes+diskMargin, 10)
	}
	p := pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		Metadata: metav1.ObjectMeta{
			Name: podName(spec.Workspace), Labels: podLabels(),
			Annotations: map[string]string{workspaceAnnotation: spec.Workspace, "sidecar.istio.io/inject": "false"},
		},
		Spec: podSpec{
			InitContainers: []container{prepare}, Containers: []container{main}, RestartPolicy: "Never", Hostname: "sandbox",
			Volumes:          []volume{{volumeName, disk}, {"shm", emptyDir{Medium: "Memory", SizeLimit: strconv.Itoa(image.ShmBytes)}}},
			RuntimeClassName: b.config.RuntimeClass, NodeSelector: b.config.NodeSelector, TerminationGracePeriodSeconds: 1,
			DNSPolicy: "None",
		},
	}
	p.Spec.DNSConfig.Nameservers = []string{"127.0.0.1"} // a lookup then fails at once
	user, security := firstUser+rand.IntN(users), &p.Spec.SecurityContext
	security.RunAsNonRoot = true
	security.RunAsUser = user
	security.RunAsGroup = user
	security.SeccompProfile.Type = "RuntimeDefault"
	for _, secret := range b.config.ImagePullSecrets {
		p.Spec.ImagePullSecrets = append(p.Spec.ImagePullSecrets, named{Name: secret})
	}
	return p
}

func (b *Backend) resources(limits sandbox.Limits) resources {
	r := resources{Limits: map[string]string{}, Requests: map[string]string{}}
	if limits.MemoryBytes > 0 {
		r.Limits["memory"] = strconv.FormatInt(limits.MemoryBytes, 10)
		r.Requests["memory"] = strconv.FormatInt(min(b.config.Requests.MemoryBytes, limits.MemoryBytes), 10)
	}
	if limits.CPUs > 0 {
		r.Limits["cpu"] = fmt.Sprintf("%.0fm", math.Ceil(limits.CPUs*1000))
		r.Requests["cpu"] = fmt.Sprintf("%.0fm", min(b.config.Requests.CPUs, limits.CPUs)*1000)
	}
	return r
}
