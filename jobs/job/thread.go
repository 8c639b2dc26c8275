package job

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Repo is a repository on GitHub, or a folder on this machine.
type Repo struct {
	// ID is GitHub's, and outlives a rename or a transfer.
	ID           int64  `json:"id,omitempty"`
	Owner        string `json:"owner,omitempty"`
	Name         string `json:"name"`
	Installation int64  `json:"installation,omitempty"`
	Private      bool   `json:"private,omitempty"`
	// PullsOff is set where pull requests are switched off.
	PullsOff bool `json:"pulls_off,omitempty"`
	// Folder is set for a local repository alone.
	Folder string `json:"folder,omitempty"`
}

// Local reports whether the repository is a folder rather than one on GitHub.
func (r Repo) Local() bool { return r.Folder != "" }

// Public reports whether anyone can read the repository. A folder is the operator's alone.
func (r Repo) Public() bool { return !r.Private && !r.Local() }

// Key is the repository's identity, which unlike its name never passes to another.
func (r Repo) Key() string {
	if r.Local() {
		return fmt.Sprintf("local-%x", sha256.Sum256([]byte(r.Folder)))[:22]
	}
	return strconv.FormatInt(r.ID, 10)
}

func (r Repo) String() string {
	if r.Local() {
		return r.Name
	}
	return r.Owner + "/" + r.Name
}

// Place is an issue or a pull request. A local run, and an automation's on a whole repository, has a place with no number.
type Place struct {
	Repo   Repo `json:"repo"`
	Number int  `json:"number,omitempty"`
	Pull   bool `json:"pull,omitempty"`
}

// Key identifies the place, whatever its repository is called.
func (p Place) Key() string { return fmt.Sprintf("%d/%d", p.Repo.ID, p.Number) }

func (p Place) String() string {
	if p.Repo.Local() || p.Number == 0 {
		return p.Repo.String()
	}
	return fmt.Sprintf("%s#%d", p.Repo, p.Number)
}

// Thread is one line of work: an origin, one conversation with the agent, and the repositories that it changes. It
// has one live job at a time.
type Thread struct {
	ID      string   `json:"id"`
	Origin  Place    `json:"origin"`
	Request Request  `json:"request"`
	Targets []Target `json:"targets"`
	// Detached is set on a thread that people cannot speak to, so that their own work at its origin goes on beside it.
	Detached bool `json:"detached,omitempty"`
	// Reproduction is the last that succeeded.
	Reproduction *Reproduction `json:"reproduction,omitempty"`
	// Kind is that of the last job that a person or an automation asked to change something.
	Kind Kind `json:"kind,omitempty"`
	// HadSecurityJob outlasts a change of kind, since a later round can give the same vulnerability away.
	HadSecurityJob bool       `json:"had_security_job,omitempty"`
	Questions      []Question `json:"questions,omitempty"`
	// FollowUps are the instructions and reviews that the agent took in after the request.
	FollowUps []Remark `json:"follow_ups,omitempty"`
	// Changes holds the agent's account of each round that was pushed, oldest first.
	Changes []Claims `json:"changes,omitempty"`
	// Profile is the one that a person last asked for, which holds for the thread's later jobs too.
	Profile string `json:"profile,omitempty"`
	// Notes are what the first target's pull request proposes to remember.
	Notes []string `json:"notes,omitempty"`
	// Queried is set once the agent has queried a database, whose rows stay in its conversation for later jobs.
	Queried bool `json:"queried,omitempty"`
	// UsedPrivateTool is the same for a call to an MCP server whose data is private.
	UsedPrivateTool bool `json:"used_private_tool,omitempty"`
	// PrivateSubmodule is set once a sandbox has held one, which the conversation and the work may quote.
	PrivateSubmodule bool `json:"private_submodule,omitempty"`
	// ReadPrivate is set once the agent has read an issue, a commit or a log of another private repository.
	ReadPrivate bool `json:"read_private,omitempty"`
	// Heard has GitHub's ids of the comments and reviews that the author's conversation holds, in order.
	Heard []int64 `json:"heard,omitempty"`
	// Outsiders are people without write access whose words the agent was given. Use Steerers.
	Outsiders []string `json:"outsiders,omitempty"`
	// Conversation is the key of the author's: the engine's saved state.
	Conversation string `json:"conversation,omitempty"`
	// Shelved is stopped work that waits for a retry behind jobs that change nothing.
	Shelved *Shelved `json:"shelved,omitempty"`
	// Entries counts the entries of the thread's history, and PendingNotes is what the agent has yet to be told.
	Entries      int     `json:"entries,omitempty"`
	PendingNotes []Input `json:"untold,omitempty"`
	Shells       []Shell `json:"visits,omitempty"`
	// Retractions are the published verdicts that an undo has overtaken.
	Retractions []Retraction `json:"retractions,omitempty"`
	// Unsaved is set while the agent's sandbox may hold what no snapshot does.
	Unsaved bool `json:"unsaved,omitempty"`
	// AutoRounds counts the repairs that Errand started by itself since a person last gave an instruction.
	AutoRounds int `json:"auto_rounds,omitempty"`
	// Labelled is when, by GitHub's clock, the label that started work was put on. It is zero once that is removed.
	Labelled time.Time `json:"labelled,omitzero"`
	// StateLabel is the label that shows the thread's state, as last set.
	StateLabel string `json:"state_label,omitempty"`
}

// Target is a repository that a thread works on, and what has been published there.
type Target struct {
	Repo Repo `json:"repo"`
	// Base is the branch that the pull request targets.
	Base   string `json:"base,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Head is the last commit that Errand pushed or checked, and MergeBase is its base.
	Head        string       `json:"head,omitempty"`
	MergeBase   string       `json:"merge_base,omitempty"`
	PullRequest *PullRequest `json:"pull_request,omitempty"`
	// Description is the pull request template as it was last filled in.
	Description string `json:"description,omitempty"`
	// Unfilled is set if Description has no word of the agent's.
	Unfilled bool `json:"unfilled,omitempty"`
	// Closed counts the target's earlier pull requests, whose branches are not used again.
	Closed int `json:"closed,omitempty"`
	// Handled names the failures, conflicts and pushes on the pull request that Errand has already acted on.
	Handled []string `json:"handled,omitempty"`
}

// Own notes a commit that Errand is about to push, so that it is not taken for a person's.
func (t *Target) Own(commit string) {
	t.Once("push " + commit)
	t.Once("check " + commit)
}

// Once marks an event on the pull request as handled, and reports whether this is the first time.
func (t *Target) Once(what string) bool {
	const remembered = 50
	if slices.Contains(t.Handled, what) {
		return false
	}
	t.Handled = append(t.Handled[max(0, len(t.Handled)-remembered):], what)
	return true
}

// PullRequest is one that Errand opened.
type PullRequest struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	Closed bool   `json:"closed,omitempty"`
	// Draft is what the last verdict called for.
	Draft bool `json:"draft,omitempty"`
	// DraftByPerson is set when the last verdict called for a draft, and a person had already made it one.
	DraftByPerson bool `json:"draft_by_person,omitempty"`
	// Written tells Errand's words in the description from people's.
	Written Written `json:"written,omitzero"`
}

// Written is what Errand has put in a description.
type Written struct {
	// Block is the part that it owns, as it last wrote that.
	Block string `json:"block"`
	// Parts are the texts that it has offered outside the block, by their keys.
	Parts map[string]string `json:"parts"`
}

// Place returns the target's pull request as a place, if it has one.
func (t Target) Place() (Place, bool) {
	if t.PullRequest == nil {
		return Place{}, false
	}
	return Place{Repo: t.Repo, Number: t.PullRequest.Number, Pull: true}, true
}

// Assumed reports whether the latest question was settled by its assumption.
func (t *Thread) Assumed() bool {
	return len(t.Questions) > 0 && t.Questions[len(t.Questions)-1].Assumed
}

// AddTarget makes a repository one that the thread works on, unless it already is.
func (t *Thread) AddTarget(repo Repo) {
	if !slices.ContainsFunc(t.Targets, func(target Target) bool { return target.Repo.ID == repo.ID }) {
		t.Targets = append(t.Targets, Target{Repo: repo})
	}
}

// Relocate notes the present name, installation and visibility of a target's repository.
func (t *Thread) Relocate(target int, repo Repo) {
	t.Targets[target].Repo = repo
	if t.Origin.Repo.ID == repo.ID {
		t.Origin.Repo = repo
	}
}

// TargetAt returns the index of the target whose pull request is at place, or -1.
func (t *Thread) TargetAt(place Place) int {
	for i, target := range t.Targets {
		if own, ok := target.Place(); ok && own.Key() == place.Key() {
			return i
		}
	}
	return -1
}

// Instructions returns the request's title and all that maintainers have told the agent since.
func (t *Thread) Instructions() []string {
	said := []string{t.Request.Title, t.Request.Instruction}
	for _, followUp := range t.FollowUps {
		said = append(said, followUp.Text)
	}
	return said
}

// Repos returns every repository that the thread concerns. Whoever sees or steers it must be able to write to all.
func (t *Thread) Repos() []Repo {
	repos := []Repo{t.Origin.Repo}
	for _, target := range t.Targets {
		if target.Repo.ID != t.Origin.Repo.ID {
			repos = append(repos, target.Repo)
		}
	}
	return repos
}

// HasOpenPull reports whether the target has a pull request that is open.
func (t Target) HasOpenPull() bool { return t.PullRequest != nil && !t.PullRequest.Closed }

// Places returns every issue and pull request on which people can speak to the thread.
func (t *Thread) Places() []Place {
	if t.Origin.Repo.Local() || t.Detached {
		return nil
	}
	var places []Place
	if t.Origin.Number != 0 {
		places = append(places, t.Origin)
	}
	for _, target := range t.Targets {
		if place, ok := target.Place(); ok {
			places = append(places, place)
		}
	}
	return places
}

// Request is what was asked for, as it stood when a maintainer approved it. Text that GitHub does not display has
// been removed.
type Request struct {
	Title     string `json:"title"`
	URL       string `json:"url,omitempty"`
	Requester string `json:"requester"`
	// Automation names the one that made the request, if one did. Standing is set if it is that one's prompt, and no issue.
	Automation string `json:"automation,omitempty"`
	Standing   bool   `json:"standing,omitempty"`
	// Issue is the opening post.
	Issue    Remark   `json:"issue"`
	Comments []Remark `json:"comments,omitempty"`
	// Instruction is the text that followed /errand.
	Instruction string `json:"instruction,omitempty"`

	Repositories       []string `json:"repositories,omitempty"`
	Environment        string   `json:"environment,omitempty"`
	AcceptanceCriteria []string `json:"acceptance_criteria,omitempty"`
	Reproduction       string   `json:"reproduction,omitempty"`
	Images             []Image  `json:"images,omitempty"`

	// Through is the id of the origin's last comment that was read for the request.
	Through int64 `json:"through,omitempty"`
	// Unreadable names the links, the attached files and the discussions that could not be read for the agent.
	Unreadable []string `json:"unreadable,omitempty"`
	// Omitted counts the comments for which a very long thread left no room.
	Omitted int `json:"omitted,omitempty"`
	// Edited is set when text was changed after the approval, and the change was left out.
	Edited bool `json:"edited,omitempty"`
}

// AddImages has the images that a comment shows fetched, or else reported as unseen. Zero is the opening post.
func (r *Request) AddImages(comment int64, urls []string) {
	for _, url := range urls {
		if !slices.ContainsFunc(r.Images, func(image Image) bool { return image.URL == url }) {
			r.Images = append(r.Images, Image{URL: url, Comment: comment})
		}
	}
}

// Unseen counts the images that could not be fetched.
func (r Request) Unseen() int {
	return len(slices.DeleteFunc(slices.Clone(r.Images), func(image Image) bool { return image.Blob != "" }))
}

// Remark is something that a person wrote.
type Remark struct {
	Author string `json:"author"`
	// Trusted is set when the author has write access.
	Trusted bool   `json:"trusted"`
	Text    string `json:"text"`
}

// Image is a screenshot in a request.
type Image struct {
	URL string `json:"url"`
	// Comment is the id of the comment that shows it, or zero for the opening post.
	Comment int64 `json:"comment,omitempty"`
	// Blob is the key of its bytes. It is empty for an image that went unseen.
	Blob      string `json:"blob,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	Bytes     int    `json:"bytes,omitempty"`
}

// HoldsPrivateData reports whether the agent's conversation may have data that is the operator's, not the repository's.
func (t *Thread) HoldsPrivateData() bool { return t.Queried || t.UsedPrivateTool }

// Question is one that the agent asked, and how it was settled.
type Question struct {
	Text       string   `json:"text"`
	Options    []string `json:"options,omitempty"`
	Assumption string   `json:"assumption,omitempty"`
	Answer     string   `json:"answer,omitempty"`
	AnsweredBy string   `json:"answered_by,omitempty"`
	// Assumed is set when the job went on with the assumption.
	Assumed bool `json:"assumed,omitempty"`
}
