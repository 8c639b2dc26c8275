//go:build linux

package azuretest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/google/uuid"
)

// Sandbox is one of the group's, as Azure reports it.
type Sandbox struct {
	ID          string            `json:"id"`
	State       string            `json:"state"`
	Created     time.Time         `json:"createdAt"`
	Details     *StateDetails     `json:"stateDetails,omitempty"`
	Source      Source            `json:"sourcesRef"`
	Resources   *Resources        `json:"resources,omitempty"`
	Labels      map[string]string `json:"labels"`
	Lifecycle   *Lifecycle        `json:"lifecycle,omitempty"`
	Egress      *EgressPolicy     `json:"egressPolicy,omitempty"`
	Connections []string          `json:"connections,omitempty"`
}

// StateDetails linger after a resume.
type StateDetails struct {
	Reason  string    `json:"stoppedReason"`
	Stopped time.Time `json:"stoppedAt"`
}

// Source has a disk or a snapshot.
type Source struct {
	Disk *struct {
		ID     string `json:"id,omitempty"`
		Name   string `json:"name,omitempty"`
		Public bool   `json:"isPublic,omitempty"`
	} `json:"diskImage,omitempty"`
	Snapshot *struct {
		ID string `json:"id"`
	} `json:"snapshot,omitempty"`
}

// Resources size a sandbox.
type Resources struct {
	CPU    string `json:"cpu"`
	Memory string `json:"memory"`
	Disk   string `json:"disk"`
}

// Lifecycle says when Azure suspends a sandbox by itself.
type Lifecycle struct {
	AutoSuspend struct {
		Enabled  bool   `json:"enabled"`
		Interval int    `json:"interval"`
		Mode     string `json:"mode"`
	} `json:"autoSuspendPolicy"`
}

// EgressPolicy is kept and reported. The fake's machines have no network to apply it to.
type EgressPolicy struct {
	DefaultAction string     `json:"defaultAction"`
	Inspection    string     `json:"trafficInspection"`
	Enforcement   string     `json:"enforcementMode,omitempty"`
	HostRules     []HostRule `json:"hostRules,omitempty"`
}

// HostRule allows or denies the hosts that match a glob.
type HostRule struct {
	Pattern string `json:"pattern"`
	Action  string `json:"action"`
}

type snapshot struct {
	ID      string            `json:"id"`
	Sandbox string            `json:"sandboxId"`
	Labels  map[string]string `json:"labels"`

	resources *Resources
	// root is empty for the snapshot of a stop, which nothing here starts from.
	root string
}

// Sandboxes returns those that the group has now.
func (s *Server) Sandboxes() []Sandbox {
	return look(s, func() (all []Sandbox) {
		for _, m := range s.machines {
			all = append(all, m.Sandbox)
		}
		return all
	})
}

// Snapshots counts those that the group has now.
func (s *Server) Snapshots() int { return look(s, func() int { return len(s.snapshots) }) }

// Add gives the group a stopped sandbox with no disk, as if someone else had made it.
func (s *Server) Add(labels map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.machines = append(s.machines, &machine{Sandbox: Sandbox{ID: uuid.NewString(), State: "Stopped", Labels: labels}})
}

var sizes = regexp.MustCompile(`^\d+m \d+Mi \d+Mi$`)

func (s *Server) create(w http.ResponseWriter, r *http.Request) error {
	var asked Sandbox
	if err := decode(r, &asked); err != nil {
		return err
	}
	if err := checkLabels(asked.Labels); err != nil {
		return err
	}
	if asked.ID != "" || asked.State != "" || (asked.Source.Disk == nil) == (asked.Source.Snapshot == nil) {
		return errors.New("the body must have one source, and neither id nor state")
	}
	if asked.Egress == nil || asked.Egress.DefaultAction != "Deny" {
		return errors.New("the sandbox would begin with open egress")
	}
	if slices.ContainsFunc(asked.Connections, func(id string) bool { return id != CredentialID }) {
		return problem{http.StatusNotFound, "ConnectionNotFound"}
	}
	m := &machine{Sandbox: asked, firstUser: 1<<30 + rand.IntN(1<<14-1)*usersEach}
	m.ID = uuid.NewString()
	m.State = "Creating"
	m.Created = time.Now().UTC()
	m.root = filepath.Join(s.dir, m.ID)
	m.Egress = s.keep(asked.Egress)
	fill := s.boot
	if asked.Source.Snapshot != nil {
		fill = s.restore
	}
	if err := fill(m); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.machines = append(s.machines, m)
	return reply(w, m.Sandbox)
}

func (s *Server) boot(m *machine) error {
	if r := m.Resources; r == nil || !sizes.MatchString(r.CPU+" "+r.Memory+" "+r.Disk) {
		return fmt.Errorf("the resources are %+v", r)
	}
	disk := m.Source.Disk
	if public, private := disk.Public && disk.Name == PublicDisk && disk.ID == "", !disk.Public && disk.ID == PrivateDisk; !public && !private {
		return problem{http.StatusNotFound, "DiskImageNotFound"}
	}
	return m.format()
}

func (s *Server) restore(m *machine) error {
	if m.Resources != nil {
		return errors.New("a restore inherits its size")
	}
	from := look(s, func() *snapshot {
		if i := slices.IndexFunc(s.snapshots, func(one *snapshot) bool { return one.ID == m.Source.Snapshot.ID && one.root != "" }); i >= 0 {
			return s.snapshots[i]
		}
		return nil
	})
	if from == nil {
		return problem{http.StatusNotFound, "SnapshotNotFound"}
	}
	m.Resources = from.resources
	if s.quirks.BareRestore {
		m.Egress = nil
		m.Lifecycle = nil
	}
	return copyDisk(from.root, m.root)
}

func (s *Server) keep(policy *EgressPolicy) *EgressPolicy {
	if s.quirks.Policy != nil {
		s.quirks.Policy(policy)
	}
	return policy
}

// observe reports a machine, which then moves on from a passing state. So every change takes one more look.
func (s *Server) observe(m *machine) Sandbox {
	seen := m.Sandbox
	switch m.State {
	case "Creating", "Resuming":
		m.State = "Running"
	case "Stopping":
		m.State = "Stopped"
		m.Details = &StateDetails{Reason: "UserStopped", Stopped: time.Now().UTC()}
	case "Stopped":
		seen.Egress = nil
		seen.Lifecycle = nil
		seen.Resources = nil
		seen.Connections = nil
	case "Deleting":
		s.machines = slices.DeleteFunc(s.machines, func(other *machine) bool { return other == m })
	}
	return seen
}

func (s *Server) listMachines(w http.ResponseWriter, r *http.Request) error {
	return replyPage(s, w, r, look(s, func() (all []Sandbox) {
		for _, m := range slices.Clone(s.machines) {
			all = append(all, s.observe(m))
		}
		return all
	}), func(one Sandbox) map[string]string { return one.Labels })
}

type machineHandler func(http.ResponseWriter, *http.Request, *machine) error

func (s *Server) on(handle machineHandler) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		for _, m := range look(s, func() []*machine { return slices.Clone(s.machines) }) {
			if m.ID == r.PathValue("id") {
				return handle(w, r, m)
			}
		}
		return problem{http.StatusNotFound, "SandboxNotFound"}
	}
}

func (s *Server) onRunning(handle machineHandler) func(http.ResponseWriter, *http.Request) error {
	return s.on(func(w http.ResponseWriter, r *http.Request, m *machine) error {
		if look(s, func() string { return m.State }) != "Running" {
			return problem{http.StatusConflict, "GlobalSandboxNotRunning"}
		}
		return handle(w, r, m)
	})
}

func (s *Server) get(w http.ResponseWriter, _ *http.Request, m *machine) error {
	return reply(w, look(s, func() Sandbox { return s.observe(m) }))
}

func (s *Server) delete(w http.ResponseWriter, _ *http.Request, m *machine) error {
	look(s, func() bool { m.State = "Deleting"; return true })
	m.powerOff()
	return errors.Join(os.RemoveAll(m.root), reply(w, struct{}{}))
}

// stop leaves the processes alone, as they can outlive a real one. Its snapshot is listed, and outlives the sandbox.
func (s *Server) stop(w http.ResponseWriter, r *http.Request, m *machine) error {
	if err := decode(r, &struct{}{}); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	made := &snapshot{ID: uuid.NewString(), Sandbox: m.ID}
	m.State = "Stopping"
	s.snapshots = append(s.snapshots, made)
	return reply(w, made)
}

func (s *Server) resume(w http.ResponseWriter, r *http.Request, m *machine) error {
	if err := decode(r, &struct{}{}); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.State != "Stopped" {
		return problem{http.StatusConflict, "InvalidSandboxState"}
	}
	m.State = "Resuming"
	return reply(w, m.Sandbox)
}

func (s *Server) setEgress(w http.ResponseWriter, r *http.Request, m *machine) error {
	var policy EgressPolicy
	if err := decode(r, &policy); err != nil {
		return err
	}
	return reply(w, look(s, func() *EgressPolicy { m.Egress = s.keep(&policy); return m.Egress }))
}

func (s *Server) setLifecycle(w http.ResponseWriter, r *http.Request, m *machine) error {
	var lifecycle Lifecycle
	if err := decode(r, &lifecycle); err != nil {
		return err
	}
	return reply(w, look(s, func() *Lifecycle { m.Lifecycle = &lifecycle; return m.Lifecycle }))
}

func (s *Server) takeSnapshot(w http.ResponseWriter, r *http.Request, m *machine) error {
	var asked struct {
		Labels map[string]string `json:"labels"`
	}
	if err := errors.Join(decode(r, &asked), checkLabels(asked.Labels)); err != nil {
		return err
	}
	made := &snapshot{ID: uuid.NewString(), Sandbox: m.ID, Labels: asked.Labels, resources: m.Resources}
	made.root = filepath.Join(s.dir, made.ID)
	if err := copyDisk(m.root, made.root); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshots = append(s.snapshots, made)
	return reply(w, made)
}

func (s *Server) listSnapshots(w http.ResponseWriter, r *http.Request) error {
	all := look(s, func() []*snapshot { return slices.Clone(s.snapshots) })
	return replyPage(s, w, r, all, func(one *snapshot) map[string]string { return one.Labels })
}

func (s *Server) deleteSnapshot(w http.ResponseWriter, r *http.Request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshots = slices.DeleteFunc(s.snapshots, func(one *snapshot) bool { return one.ID == r.PathValue("id") })
	w.WriteHeader(http.StatusNoContent)
	return nil
}
