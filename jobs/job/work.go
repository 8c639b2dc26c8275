package job

import (
	"cmp"
	"fmt"

	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
)

// Work is a job's progress in one repository. Commits are full ids.
type Work struct {
	// Target is an index into the thread's targets.
	Target int `json:"target"`
	// Policy is the key of the repository's policy, as it was read for this job.
	Policy string `json:"policy"`
	// PolicyCommit is the commit of the default branch to which the job's policy is pinned.
	PolicyCommit string `json:"policy_commit"`
	// Organisation is nil unless the policy has defaults from there.
	Organisation *Organisation `json:"organisation,omitempty"`
	// BaseTip is the target branch as it was last fetched.
	BaseTip string `json:"base_tip"`
	// PullBase is the target branch of a pull request that the job only reads.
	PullBase string `json:"pull_base,omitempty"`
	// FormerBases are earlier tips of the target branch that the work may build on. Carried is set once it has been
	// moved off one that was force-pushed away, after which its push replaces RemoteHead.
	FormerBases []string `json:"former_bases,omitempty"`
	Carried     bool     `json:"carried,omitempty"`
	// Start is where the job's work begins: the base, or the branch as the remote last had it.
	Start string `json:"start"`
	// RemoteHead is what a push expects to find, or empty for a new branch.
	RemoteHead string `json:"remote_head,omitempty"`
	// Merge is a commit to merge into the work before the agent goes on. Once that has begun it is Merged, and
	// Conflicts are the files left to the agent.
	Merge     string   `json:"merge,omitempty"`
	Merged    string   `json:"merged,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`

	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	// Squash is set when the agent's commits may hold what was undone, refused or left out, and so are not to be published.
	Squash bool   `json:"squash,omitempty"`
	Strays Strays `json:"strays,omitzero"`

	// Head is the commit that is checked and pushed, and Base is its merge base with the target branch.
	Head string `json:"head,omitempty"`
	Base string `json:"base,omitempty"`
	// Pack is the key of the objects that Head needs beyond the mirror's.
	Pack string `json:"pack,omitempty"`
	// Changed is set when there is something to push.
	Changed bool     `json:"changed,omitempty"`
	Checked *Checked `json:"checked,omitempty"`
	// Suggestions are the whole change as comments on a person's pull request, if it is small enough to be offered so.
	Suggestions []Suggestion `json:"suggestions,omitempty"`
	// Generated are the changed files that the base marks as linguist-generated.
	Generated []string `json:"generated,omitempty"`
	// WithRows are the files to which the change adds a value from a database.
	WithRows []string `json:"with_rows,omitempty"`
	// Signed is GitHub's signed commit of Head's tree, where the rules ask for one.
	Signed string `json:"signed,omitempty"`
	// Pushed is the commit on the branch: Head or Signed.
	Pushed string `json:"pushed,omitempty"`
	// Branch is the one that it was pushed to.
	Branch string `json:"branch,omitempty"`
	// Proof is the prefix of the signed proof's files.
	Proof string `json:"proof,omitempty"`
	// ProofCommit is the commit that holds the proof in the repository, once that is pushed.
	ProofCommit string `json:"proof_commit,omitempty"`
	// Description is the repository's pull request template, filled in and safe to post.
	Description string `json:"description,omitempty"`
	// Unfilled is set if Description has no word of the agent's.
	Unfilled bool `json:"unfilled,omitempty"`
	// Fork is set when the code under test comes from outside the repository.
	Fork bool `json:"fork,omitempty"`
}

// Organisation is the repository whose settings a job's own builds on, at the commit to which they are pinned.
type Organisation struct {
	Repo   Repo   `json:"repo"`
	Commit string `json:"commit"`
}

// Suggestion replaces the lines of a file from First to Last. Each of its own lines ends in a line break.
type Suggestion struct {
	Path  string `json:"path"`
	First int    `json:"first"`
	Last  int    `json:"last"`
	Lines string `json:"lines"`
}

// Proven returns the commit that the proof is about.
func (w Work) Proven() string { return cmp.Or(w.Pushed, w.Head) }

// GitState names the commits that make up the state of a worktree.
type GitState struct {
	// Start is the commit at which the work began. The pack leaves out all that Start reaches.
	Start string `json:"start"`
	// Head is the agent's HEAD.
	Head string `json:"head"`
	// Merging is the other side of a merge that is not committed yet.
	Merging string `json:"merging,omitempty"`
	// Commit is Head when nothing is uncommitted, and otherwise a child of Head and Merging that holds the rest.
	Commit string `json:"commit"`
	// Tree is Commit's tree.
	Tree string `json:"tree"`
}

// Checkpoint is a worktree's state, enough to bring it back on any machine.
type Checkpoint struct {
	GitState
	// Pack is the key of its objects, and Patch that of the same change as text. Both are empty with no change.
	Pack  string `json:"pack,omitempty"`
	Patch string `json:"patch,omitempty"`
}

// Checked is the outcome of the checks on one head.
type Checked struct {
	Verdict proof.Verdict `json:"verdict"`
	Reason  string        `json:"reason"`
	Ready   bool          `json:"ready"`
	// Evidence is the prefix of the results and logs.
	Evidence string `json:"evidence"`
	// Repair is what the agent should mend, if anything.
	Repair string `json:"repair,omitempty"`
	// Advice says where its tests fall short, though nothing fails.
	Advice string `json:"advice,omitempty"`
}

// Observed is what the server saw of a job's sandboxes, gathered for the proof.
type Observed struct {
	Engine      proof.Engine   `json:"engine,omitzero"`
	Sandbox     proof.Sandbox  `json:"sandbox,omitzero"`
	Egress      []proof.Egress `json:"egress,omitempty"`
	Credentials []string       `json:"credentials,omitempty"`
	// PrivateRegistry is set when the server added its credential to a request.
	PrivateRegistry bool `json:"private_registry,omitempty"`
	// EgressProbes counts the sandboxes whose egress was verified from inside.
	EgressProbes int           `json:"egress_probes,omitempty"`
	Cleanup      proof.Cleanup `json:"cleanup,omitzero"`
	Context      proof.Context `json:"context,omitzero"`
	// Screenshots are the keys of the latest of those that the agent has taken.
	Screenshots      []string `json:"screenshots,omitempty"`
	ScreenshotsTaken int      `json:"screenshots_taken,omitempty"`
	// Used sums up the commands of the agent, the set-up and the checks. It is zero if none was measured.
	Used sandbox.Usage `json:"used,omitzero"`
}

// ReadPrivate reports whether the job had access to something that the operator keeps private.
func (o Observed) ReadPrivate() bool { return len(o.Credentials) > 0 || o.PrivateRegistry }

// Blob returns the key of one of the job's blobs.
func (j *Job) Blob(format string, args ...any) string {
	return "jobs/" + j.ID + "/" + fmt.Sprintf(format, args...)
}

// These follow the name of a job's workspace to make those of its checks and of a warm set-up that it makes.
const (
	CheckSuffix = "-check"
	SetupSuffix = "-setup"
)

// SideSuffixes do so for the checks that run side by side with others.
var SideSuffixes = []string{"-side1", "-side2"}

// Throwaways returns the names of all the job's workspaces but the agent's.
func (j *Job) Throwaways() []string {
	return append(j.SideWorkspaces(), j.Workspace+CheckSuffix, j.Workspace+SetupSuffix)
}

// SideWorkspaces returns those with one of the [SideSuffixes].
func (j *Job) SideWorkspaces() (names []string) {
	for _, suffix := range SideSuffixes {
		names = append(names, j.Workspace+suffix)
	}
	return names
}

// Log returns the prefix of the job's log.
func (j *Job) Log() string { return j.Blob("log") }

// Patches returns the keys of the job's changes that are not on a branch.
func (j *Job) Patches() []string {
	var keys []string
	for _, work := range j.Work {
		if work.Checkpoint != nil && work.Checkpoint.Patch != "" && work.Pushed == "" && !j.WorkRemoved {
			keys = append(keys, work.Checkpoint.Patch)
		}
	}
	return keys
}

// Mount pins the repository that the job's profile shows at a path.
func (r *Record) Mount(path, commit string) {
	if r.Job.Mounted == nil {
		r.Job.Mounted = map[string]string{}
	}
	r.Job.Mounted[path] = commit
	r.Audit("", "mounted", path+" at "+commit)
}
