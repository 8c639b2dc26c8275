package job

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Standing is a repository's automations, as its default branch and its organisation's last had them, with their state.
type Standing struct {
	Repo Repo `json:"repo"`
	Mainline

	Entries []Entry `json:"entries,omitempty"`
	// Paused says who had paused each of those that are gone, since a mistake in an entry also takes it away for a while.
	Paused map[string]string `json:"paused,omitempty"`
	// MaxOpen is the most unreviewed pull requests that they may have open.
	MaxOpen int `json:"max_open,omitempty"`
	// Mistakes say why entries were refused, each with its file and line.
	Mistakes []string `json:"mistakes,omitempty"`
	// Reported has a digest of each, since people have been told of it.
	Reported []string `json:"reported,omitempty"`
}

// Mainline is what was read of a default branch.
type Mainline struct {
	// Commit is the head of Branch. PushedAt is GitHub's time of the last push that this is sure to take in.
	Branch   string    `json:"branch"`
	Commit   string    `json:"commit,omitempty"`
	PushedAt time.Time `json:"pushed_at,omitzero"`
	// Own is the repository's file, and Shared the one that an organisation's .github repository has for the others.
	Own    SettingsFile `json:"own,omitzero"`
	Shared SettingsFile `json:"shared,omitzero"`
}

// OrganisationRepository is the name of the repository from which an account's others take their defaults.
const OrganisationRepository = ".github"

// IsOrganisations reports whether the repository is that one.
func (r Repo) IsOrganisations() bool {
	return !r.Local() && strings.EqualFold(r.Name, OrganisationRepository)
}

// Serves reports whether an organisation's repository gives its settings to another of the owner's. A private one gives
// none to a public one, whose proofs and comments would show them.
func (r Repo) Serves(other Repo) bool { return r.ID != other.ID && (other.Private || !r.Private) }

// SettingsFile is an errand.yml as it was read from GitHub. ID is its blob's.
type SettingsFile struct {
	Name    string `json:"name"`
	ID      string `json:"id"`
	Content []byte `json:"content"`
}

// Entry is an automation with its state.
type Entry struct {
	Automation
	// Since is when it was last changed or resumed. Failures from before then do not count.
	Since time.Time `json:"since"`
	// NextRun is zero unless it has a schedule.
	NextRun time.Time `json:"next_run,omitzero"`
	// PausedBy is a login, the operator, or the automation itself.
	PausedBy string `json:"paused_by,omitempty"`
	// Skipped says why it last did not start where it would have, unless it has started since.
	Skipped string `json:"skipped,omitempty"`
}

// WatchesMainline reports whether it repairs the default branch, as against its authors' pull requests.
func (e Entry) WatchesMainline() bool { return e.On == OnCIFailure && len(e.Authors) == 0 }

// FailuresToPause is how many failed jobs in a row make an automation pause itself.
const FailuresToPause = 3

// The activities that concern automations.
const (
	// Noticed is an issue or a pull request on which one may have to start.
	Noticed ActivityKind = "noticed"
	// ScheduleDue is held back until an automation's next run.
	ScheduleDue ActivityKind = "schedule-due"
	// AutomationAsked has one automation run now, for its schedule or for its sender.
	AutomationAsked  ActivityKind = "automation-asked"
	AutomationFailed ActivityKind = "automation-failed"
)

// OpenIssue is the effect that puts a notice into an issue of its own.
const OpenIssue EffectKind = "open-issue"

// The notices that get one.
const (
	AboutPaused   Topic = "automation_paused"
	AboutMistakes Topic = "automation_mistakes"
)

// Entry returns the automation of a name, or nil.
func (s *Standing) Entry(name string) *Entry {
	if i := slices.IndexFunc(s.Entries, func(e Entry) bool { return e.Name == name }); i >= 0 {
		return &s.Entries[i]
	}
	return nil
}

// Active returns the automations with a trigger that are not paused.
func (s *Standing) Active(on ...Trigger) []Entry {
	return slices.DeleteFunc(slices.Clone(s.Entries), func(e Entry) bool { return !slices.Contains(on, e.On) || e.PausedBy != "" })
}

// Define replaces the automations. One that is as it was keeps its state, and the commit that defined it. One that has
// changed stays paused only if a person paused it.
func (s *Standing) Define(all []Automation, now time.Time) {
	paused := map[string]string{}
	maps.Copy(paused, s.Paused)
	for _, old := range s.Entries {
		if old.PausedBy != "" && old.PausedBy != old.Requester() {
			paused[old.Name] = old.PausedBy
		}
	}
	s.Paused = paused
	entries := make([]Entry, len(all))
	for i, automation := range all {
		entries[i] = Entry{Automation: automation, Since: now, PausedBy: paused[automation.Name]}
		delete(paused, automation.Name)
		old := s.Entry(automation.Name)
		if old == nil {
			continue
		}
		was := old.Automation
		was.From.Commit = automation.From.Commit
		was.From.Line = automation.From.Line
		if reflect.DeepEqual(was, automation) {
			entries[i] = *old
			continue
		}
		if old.Cron == automation.Cron {
			entries[i].NextRun = old.NextRun
		}
	}
	s.Entries = entries
}

// Tick returns the activity that comes at an entry's next run.
func (s *Standing) Tick(e Entry) Activity {
	return Activity{
		Key: fmt.Sprintf("%s %d %s %d", ScheduleDue, s.Repo.ID, e.Name, e.NextRun.Unix()), Kind: ScheduleDue,
		Place: Place{Repo: s.Repo}, Automation: e.Name, Due: e.NextRun,
	}
}
