package job

import (
	"slices"
	"strings"
)

// The faults that go back to the agent, but never end a job. Their files stay out of the change.
const (
	IgnoredFiles Reason = "ignored"
	Litter       Reason = "litter"
)

// SandboxDiskLimit is the item of the stop at a sandbox's full disk.
const SandboxDiskLimit = "limits.sandbox_disk"

// maxFaultItems is how many of a fault's paths the agent is told.
const maxFaultItems = 50

// AgentCanMend reports whether the fault lies in the agent's own work, so that it is the one to hear of it.
func (s Stop) AgentCanMend() bool {
	switch s.Reason {
	case ProtectedPath, WorkflowFiles, SecretFound, ChangeRefused, Conflicted:
		return true
	case LimitReached:
		return slices.Contains(s.Items, SandboxDiskLimit)
	}
	return false
}

// Refusal puts faults to the agent.
func Refusal(faults ...Stop) Input {
	in := Input{Kind: InputRefused}
	var lines []string
	for _, fault := range faults {
		if len(fault.Items) > maxFaultItems {
			fault.Items = append(slices.Clip(fault.Items[:maxFaultItems]), "and more")
		}
		lines = append(lines, fault.describe())
		if !slices.Contains(in.Reasons, fault.Reason) {
			in.Reasons = append(in.Reasons, fault.Reason)
		}
	}
	in.Text = strings.Join(lines, "\n")
	return in
}

// MayRepair reports whether the job has an agent, and one of the given rounds left in which to send work back to it.
func (j *Job) MayRepair(rounds int) bool { return j.Repairs < rounds && j.Kind.HasAgent() }

// OnlyAdvised reports whether the last that the agent was told is advice on a change that could be published as it is:
// that its tests ask too little, or what the reviewer found.
func (j *Job) OnlyAdvised() bool {
	return len(j.Inputs) > 0 && slices.Contains([]InputKind{InputWeakTests, InputFindings}, j.Inputs[len(j.Inputs)-1].Kind)
}

// SendBack spends a repair round on having the agent mend what the input says.
func (r *Record) SendBack(in Input) error {
	r.Job.Repairs++
	r.Job.Tell(in)
	if in.Kind == InputRefused {
		r.Audit("", "sent back", in.Text)
	}
	return r.Advance(Agent)
}

// Strays are the files in a checkout that stay out of its change unless the agent adds them to git's index. A name that
// ends in a slash is a folder.
type Strays struct {
	// Ignored are those that the agent wrote and git ignores, and Litter those that tools left and git does not.
	Ignored []string `json:"ignored,omitempty"`
	Litter  []string `json:"litter,omitempty"`
	// Told are all that have been named to the agent, and Wanted is the litter that it has typed, or added on purpose.
	Told   []string `json:"told,omitempty"`
	Wanted []string `json:"wanted,omitempty"`
	// Captured has the names into which its commands sent a run's messages.
	Captured []string `json:"captured,omitempty"`
}

// Tell returns the faults that the agent has yet to hear of, and the strays as they are once it has.
func (s Strays) Tell() (faults []Stop, after Strays) {
	told := slices.Sorted(slices.Values(s.Told))
	for _, fault := range []Stop{{Reason: IgnoredFiles, Items: s.Ignored}, {Reason: Litter, Items: s.Litter}} {
		fault.Items = slices.DeleteFunc(slices.Clone(fault.Items), func(name string) bool {
			_, known := slices.BinarySearch(told, name)
			return known
		})
		if len(fault.Items) > 0 {
			faults = append(faults, fault)
			s.Told = slices.Concat(s.Told, fault.Items)
		}
	}
	return faults, s
}
