package azure

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// The labels of what Errand makes.
const (
	ownerLabel, owner = "managed-by", "errand"
	// keyLabel finds a workspace. Its ID is split over the labels that begin with idLabel.
	keyLabel, idLabel = "errand-key", "errand-id-"
	// requestLabel finds what a request made, when its reply was lost.
	requestLabel = "errand-request"
	// These are on the snapshots from which sandboxes start: digests of the guest, and of the machine's settings.
	guestLabel, settingsLabel = "errand-guest", "errand-settings"

	maxLabelBytes = 63
)

type labels map[string]string

func digest(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

func ofWorkspace(id string) labels { return labels{ownerLabel: owner, keyLabel: digest(id)} }

// setWorkspace splits an ID over several labels, as it may be too long for one.
func (l labels) setWorkspace(id string) {
	for i := 0; id != ""; i++ {
		cut := min(len(id), maxLabelBytes)
		l[fmt.Sprint(idLabel, i)], id = id[:cut], id[cut:]
	}
}

// workspace returns the ID that setWorkspace gave, or "".
func (l labels) workspace() (id string) {
	for i := 0; l[fmt.Sprint(idLabel, i)] != ""; i++ {
		id += l[fmt.Sprint(idLabel, i)]
	}
	if l[keyLabel] != digest(id) {
		return ""
	}
	return id
}

func (l labels) include(wanted labels) bool {
	for key, value := range wanted {
		if l[key] != value {
			return false
		}
	}
	return true
}

func (l labels) selector() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(l)) {
		pairs = append(pairs, key+"="+l[key])
	}
	return strings.Join(pairs, ",")
}

// creation is the body of a request for a sandbox.
type creation struct {
	Source      source       `json:"sourcesRef"`
	Resources   *resources   `json:"resources,omitempty"`
	Labels      labels       `json:"labels"`
	Lifecycle   lifecycle    `json:"lifecycle"`
	Egress      egressPolicy `json:"egressPolicy"`
	Connections []string     `json:"connections,omitempty"`
}

type source struct {
	Disk     *reference `json:"diskImage,omitempty"`
	Snapshot *reference `json:"snapshot,omitempty"`
}

type reference struct {
	ID     string `json:"id,omitempty"`
	Name   string `json:"name,omitempty"`
	Public bool   `json:"isPublic,omitempty"`
}

type resources struct {
	CPU    string `json:"cpu"`
	Memory string `json:"memory"`
	Disk   string `json:"disk"`
}

type lifecycle struct {
	AutoSuspend autoSuspend `json:"autoSuspendPolicy"`
}

type autoSuspend struct {
	Enabled bool   `json:"enabled"`
	Seconds int    `json:"interval"`
	Mode    string `json:"mode"`
}

type egressPolicy struct {
	DefaultAction string     `json:"defaultAction"`
	Inspection    string     `json:"trafficInspection"`
	Enforcement   string     `json:"enforcementMode,omitempty"`
	HostRules     []hostRule `json:"hostRules,omitempty"`
	Rules         []rule     `json:"rules,omitempty"`
}

type hostRule struct {
	Pattern string `json:"pattern"`
	Action  string `json:"action"`
}

// rule leaves out the headers, which may hold a secret.
type rule struct {
	Match struct {
		Host string `json:"host"`
	} `json:"match"`
	Action struct {
		Type string `json:"type"`
	} `json:"action"`
}

// machineState is one of Azure's sandboxes, as it reports it.
type machineState struct {
	ID      string    `json:"id"`
	State   string    `json:"state"`
	Labels  labels    `json:"labels"`
	Created time.Time `json:"createdAt"`
	Details struct {
		Stopped time.Time `json:"stoppedAt"`
	} `json:"stateDetails"`
	Lifecycle   lifecycle     `json:"lifecycle"`
	Egress      *egressPolicy `json:"egressPolicy"`
	Connections []string      `json:"connections"`
}

func (m machineState) labelled() labels { return m.Labels }
func (m machineState) running() bool    { return m.State == "Running" }

// asleep reports whether the machine runs nothing until it is resumed.
func (m machineState) asleep() bool {
	return slices.Contains([]string{"Stopped", "Suspended", "Idle"}, m.State)
}

type snapshot struct {
	ID      string `json:"id"`
	Machine string `json:"sandboxId"`
	Labels  labels `json:"labels"`
}

func (s snapshot) labelled() labels { return s.Labels }
