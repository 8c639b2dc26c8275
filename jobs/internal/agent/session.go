// Package agent is the built-in coding agent: a loop that asks a model what to do, does it on a [Workspace], and saves the
// conversation at every step. The loop runs in the server; only its tools reach into the sandbox.
//
// Everything that people or Errand say to the agent is an [Input], and every way in which it stops on purpose is an
// [Outcome]. Between the two, the agent is nothing but its saved state: one that waits for an answer holds no
// goroutine, and any server can resume it.
//
// The state is saved after each reply of the model, and again after that reply's tools have run. After a crash the
// pending tools run again, and no stored reply is requested twice. Turns are only ever appended, because providers
// cache a conversation by its prefix. One that outgrows the context is summarised, and what people said stays in their
// own words.
//
// What comes from the sandbox reaches the model marked as [Untrusted]. What the model writes, an outcome included, is a
// claim that the caller must treat as such.
//
// Package engine runs outside agent programs behind the same [Session], and gives them Errand's tools through a
// [Toolbox].
package agent

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

// Session is one stretch of work on a conversation.
type Session struct {
	// State is what Save last received, or nil to begin a conversation.
	State []byte
	Brief Brief
	// MaxOutputTokens bounds one reply. Zero leaves that to the provider, or to the model's kind where it must be said.
	MaxOutputTokens int64
	// TimeLimit is all the time that the agent has in the job. What is left of it is the context's deadline.
	TimeLimit time.Duration
	// Inputs returns every input of the job so far, oldest first. It is called before each model turn, and the state
	// remembers which IDs it has taken in. An input that is new while an outcome is pending answers that outcome.
	Inputs    func(ctx context.Context) ([]Input, error)
	Workspace Workspace
	// Tools are offered beside the agent's own.
	Tools []Tool
	// Ending, if it is set, is the only tool that stops the agent: see [NewEnding].
	Ending Tool
	Model  *model.Client
	// Save stores the state: after each model reply, before its tools run, and again after them. When
	// filesMayHaveChanged is set, the files must be stored with it. Tool calls that were pending in a saved state are
	// run again, so the files must be as they were at that Save.
	Save func(ctx context.Context, state []byte, filesMayHaveChanged bool) error
	// Log receives a readable account of turns, tool calls and their output. It may be nil.
	Log io.Writer
	// Told receives the part of that account which the model reads: its inputs and the results of its calls. It is
	// separate so that a caller can filter it. If it is nil, that part goes to Log.
	Told io.Writer
}

// Input is a request, an answer, an instruction or a report. Its text reaches the model as it is: wrap the parts that
// come from strangers or from a sandbox with [Untrusted].
type Input struct {
	ID     string // unique within the conversation, across its jobs
	Text   string
	Images []Image
	// Report is set for what a program wrote, such as a log or a diff. Only that may be shortened to make room.
	Report bool
	// Aside is set for words that were not addressed to the agent.
	Aside bool
}

// OnlyAsides reports whether every input is an aside. Those alone do not restart an agent that has finished or asked.
func OnlyAsides(inputs []Input) bool {
	return !slices.ContainsFunc(inputs, func(in Input) bool { return !in.Aside })
}

// Image is a PNG, JPEG, GIF or WebP picture. The model is told when one had to be left out.
type Image struct {
	MediaType string `json:"media_type"` // corrected from Data when it is wrong or empty
	Data      []byte `json:"data"`
}

// Brief describes the job and its workspace. It may differ from one Run to the next; the model is told what is new.
type Brief struct {
	// Kind heads the Procedure. Reviews and Answers say that the result is a review or an answer, and admit Finished.Comments.
	Kind         string
	Reviews      bool
	Answers      bool
	Instructions string // the operator's, from the profile
	Repositories []Repository
	// WorkspaceNotes say what the operator has put into the workspace.
	WorkspaceNotes []string
	Commands       []Command // the catalog; run_command is offered only if there are any
	Shell          bool      // bash is offered; otherwise list_files and delete_file are
	Egress         string    // what the network allows, in words; empty means no network
	GrantHosts     bool      // request_host is offered
	// ReviewThreads admits Finished.Replies. The threads and their IDs come in an Input.
	ReviewThreads bool
	// PullRequestTemplate, if there is one, admits Finished.PullRequestBody.
	PullRequestTemplate string
	// CommandLimit is the longest that a command may take.
	CommandLimit time.Duration
	// Procedure is the skill for the job's kind. Skills are the others, which the tool read_skill gives in full.
	Procedure string
	Skills    []Skill
	// KeepsNotes shows the Notes, and offers Finished.Notes.
	KeepsNotes bool
	Notes      []Note
}

// Repository is one worktree in the sandbox.
type Repository struct {
	Name         string // owner/name
	Dir          string // as the agent sees it, such as /workspace
	Branch, Base string
	BaseCommit   string // where the branch leaves the base
	Map          string // a short list of its folders and files
	// Instructions are AGENTS.md and its like, from the pinned commit.
	Instructions []Instruction
	// LFS and Submodules are set if it has any. Gaps are sentences about those that it lacks.
	LFS, Submodules bool
	Gaps            []string
}

// Instruction is a file in which maintainers tell agents how to work.
type Instruction struct {
	Path string
	// Scope says where or when it holds, and is empty if it always does.
	Scope string
	// Text is empty if the prompt has no room for it. The tool read_skill gives it then.
	Text string
}

// Skill is a procedure that the agent can read when it needs it.
type Skill struct{ Name, Description string }

// Note is something remembered from earlier work in a repository.
type Note struct {
	Repository, Text string
	FromMaintainer   bool
}

// Command is an entry of the catalog.
type Command struct {
	Name, Description string
	Dir               string // from the repository's root; empty for the root itself
	TakesPaths        bool
}

// Outcome is why the agent stopped, as every engine also stores it. It has exactly one field set. All its text is the
// model's own: each is the arguments of a tool, which the jsonschema tags describe to the model.
type Outcome struct {
	Question *Question `json:"question,omitempty"`
	// KeepWaiting is a question that the latest input did not answer, and that need not be posted again.
	KeepWaiting *Question    `json:"keep_waiting,omitempty"`
	Host        *HostRequest `json:"host,omitempty"`
	Finished    *Finished    `json:"finished,omitempty"`
	// Ended has the arguments of the session's Ending, as JSON.
	Ended string `json:"ended,omitempty"`
}

// Awaited returns the question whose answer the outcome waits for, or nil.
func (o *Outcome) Awaited() *Question { return cmp.Or(o.Question, o.KeepWaiting) }

// Question asks a person. The answer is the next Input.
type Question struct {
	Text       string   `json:"question" jsonschema:"What you need to know and why, for someone who has not followed your work."`
	Options    []string `json:"options,omitempty" jsonschema:"Two to four possible answers, without numbers."`
	Assumption string   `json:"assumption" jsonschema:"What you will do if nobody answers."`
}

// HostRequest asks for a blocked host to be allowed. Host is in lower case, and may have a port. The decision is the
// next Input.
type HostRequest struct {
	Host   string `json:"host" jsonschema:"The host's name alone, with no scheme, path or wildcard."`
	Reason string `json:"reason" jsonschema:"What you need from it, in a sentence."`
}

// Finished says that the agent is done. A further Input, such as a report of failed checks, sets it to work again.
type Finished struct {
	Title           string              `json:"title" jsonschema:"One line of at most 70 characters, in the style of the repository's commit subjects. In a later round it names that round's commit."`
	Summary         string              `json:"summary"`
	Round           string              `json:"this_round,omitempty" jsonschema:"Only if you changed a pull request that is already open: what is new, for the commit's body."`
	Comments        []job.ReviewComment `json:"comments,omitempty" jsonschema:"Only if your job is a review: comments on lines that the diff shows."`
	Replies         []ThreadReply       `json:"replies,omitempty" jsonschema:"Only if you were given review threads: one reply to each."`
	PullRequestBody string              `json:"pull_request_body,omitempty" jsonschema:"Only if you were given a pull request template: that, filled in."`
	// Notes are proposed for later jobs. Nil keeps an earlier proposal, and an empty list withdraws it.
	Notes []string `json:"notes,omitzero"`
}

// ThreadReply answers a review thread.
type ThreadReply struct {
	ThreadID string `json:"thread_id" jsonschema:"The thread's ID, as you were given it."`
	Body     string `json:"body" jsonschema:"What you changed for it, or why you did not."`
}
