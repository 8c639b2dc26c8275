package kube

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These are the parts of core/v1 that the backend uses. A switch without omitempty is sent as false on purpose.

type pod struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     podSpec           `json:"spec"`
	Status   podStatus         `json:"status,omitzero"`
}

type podSpec struct {
	InitContainers                []container       `json:"initContainers"`
	Containers                    []container       `json:"containers"`
	Volumes                       []volume          `json:"volumes"`
	RestartPolicy                 string            `json:"restartPolicy"`
	Hostname                      string            `json:"hostname"`
	AutomountServiceAccountToken  bool              `json:"automountServiceAccountToken"`
	EnableServiceLinks            bool              `json:"enableServiceLinks"`
	RuntimeClassName              string            `json:"runtimeClassName,omitempty"`
	NodeSelector                  map[string]string `json:"nodeSelector,omitempty"`
	ImagePullSecrets              []named           `json:"imagePullSecrets,omitempty"`
	TerminationGracePeriodSeconds int               `json:"terminationGracePeriodSeconds"`
	DNSPolicy                     string            `json:"dnsPolicy"`
	DNSConfig                     struct {
		Nameservers []string `json:"nameservers"`
	} `json:"dnsConfig"`
	SecurityContext struct {
		RunAsNonRoot   bool `json:"runAsNonRoot"`
		RunAsUser      int  `json:"runAsUser"`
		RunAsGroup     int  `json:"runAsGroup"`
		SeccompProfile struct {
			Type string `json:"type"`
		} `json:"seccompProfile"`
	} `json:"securityContext"`
}

type container struct {
	Name                     string        `json:"name"`
	Image                    string        `json:"image"`
	Command                  []string      `json:"command"`
	WorkingDir               string        `json:"workingDir"`
	Env                      []named       `json:"env,omitempty"`
	VolumeMounts             []volumeMount `json:"volumeMounts"`
	Resources                resources     `json:"resources"`
	TerminationMessagePolicy string        `json:"terminationMessagePolicy"`
	SecurityContext          struct {
		AllowPrivilegeEscalation bool `json:"allowPrivilegeEscalation"`
		ReadOnlyRootFilesystem   bool `json:"readOnlyRootFilesystem"`
		Capabilities             struct {
			Drop []string `json:"drop"`
		} `json:"capabilities"`
	} `json:"securityContext"`
}

type named struct {
	Name  string `json:"name"`
	Value string `json:"value,omitempty"`
}

type resources struct {
	Limits   map[string]string `json:"limits,omitempty"`
	Requests map[string]string `json:"requests,omitempty"`
}

type volume struct {
	Name     string   `json:"name"`
	EmptyDir emptyDir `json:"emptyDir"`
}

type emptyDir struct {
	Medium    string `json:"medium,omitempty"`
	SizeLimit string `json:"sizeLimit,omitempty"`
}

type volumeMount struct {
	Name      string `json:"name"`
	SubPath   string `json:"subPath,omitempty"`
	MountPath string `json:"mountPath"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
}

type podStatus struct {
	Phase, Message                           string
	Conditions                               []struct{ Type, Status, Message string }
	InitContainerStatuses, ContainerStatuses []containerStatus
}

type containerStatus struct {
	State struct {
		Waiting, Terminated struct{ Reason, Message string }
	}
}

func (s podStatus) containers() []containerStatus {
	return slices.Concat(s.InitContainerStatuses, s.ContainerStatuses)
}

func (s podStatus) ended() bool { return s.Phase == "Succeeded" || s.Phase == "Failed" }

// has reports whether a container waits, or has ended, for one of the reasons.
func (s podStatus) has(reasons ...string) bool {
	return slices.ContainsFunc(s.containers(), func(c containerStatus) bool {
		return slices.Contains(reasons, c.State.Waiting.Reason) || slices.Contains(reasons, c.State.Terminated.Reason)
	})
}

// describe gives the phase, and all that the cluster says about it.
func (s podStatus) describe() string {
	said := []string{s.Phase, s.Message}
	for _, condition := range s.Conditions {
		if condition.Type == "PodScheduled" {
			said = append(said, condition.Message)
		}
	}
	for _, c := range s.containers() {
		said = append(said, c.State.Waiting.Message, strings.TrimSpace(c.State.Terminated.Message))
	}
	return strings.ReplaceAll(strings.Join(slices.DeleteFunc(said, func(text string) bool { return text == "" }), ": "), "; ", ", ")
}
