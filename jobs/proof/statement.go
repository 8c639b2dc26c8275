// Package proof builds, signs and verifies the record of what Errand ran for a job and what that shows.
//
// A proof is a folder: proof.json, proof.md, logs/ and artifacts/. proof.json is a Sigstore bundle around a DSSE
// envelope around an in-toto statement, whose predicate is a [Statement]. That holds what the server observed;
// the agent's own words appear only under [Statement.Claims] and in the questions that it asked.
package proof

import "time"

// PredicateType names version 1 of the statement's format.
const PredicateType = "urn:errand:proof:v1"

// Statement is what a proof says: the predicate of its in-toto statement. Ids are strings because in-toto carries numbers as floats.
type Statement struct {
	Evidence

	Job        Job        `json:"job"`
	Repository string     `json:"repository"`
	Base       Revision   `json:"base"`
	Head       Revision   `json:"head"`
	Request    Request    `json:"request"`
	Questions  []Question `json:"questions,omitempty"`
	Grants     []Grant    `json:"grants,omitempty"`
	Claims     Claims     `json:"agentClaims"`
	Policy     Policy     `json:"policy"`
	Engine     Engine     `json:"engine,omitzero"`
	Model      Model      `json:"model"`
	Sandbox    Sandbox    `json:"sandbox"`
	Gates      []Gate     `json:"gates,omitempty"`
	Context    Context    `json:"context,omitzero"`
	LeftOut    LeftOut    `json:"leftOut,omitzero"`
	// Visits are the times that a person had a shell in the agent's sandbox, in any job of the thread.
	Visits []Visit `json:"visits,omitempty"`
	// Measures are the figures that a coverage or a security job set out to move.
	Measures []Measure `json:"measures,omitempty"`
	// Egress covers every sandbox of the job, the agent's included.
	Egress []Egress `json:"egress,omitempty"`
	// Credentials names what the operator granted to commands and to the agent. Values are never recorded.
	Credentials []string `json:"credentials,omitempty"`
	Cleanup     Cleanup  `json:"cleanup"`
	// Files maps the path of every other file in the proof to its SHA-256.
	Files map[string]string `json:"files"`
}

// Job identifies the run that made the proof.
type Job struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind"`
	Profile  string    `json:"profile,omitempty"`
	Version  string    `json:"errandVersion"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
	// Undoes is what an undo job took back, and FromSnapshot the other job's snapshot that this one started from.
	Undoes       string `json:"undoes,omitempty"`
	FromSnapshot string `json:"fromSnapshot,omitempty"`
	// Automation is absent where a person asked for the job.
	Automation *Automation `json:"automation,omitempty"`
}

// Automation is the standing work that started a job, and where that is defined.
type Automation struct {
	Name       string `json:"name"`
	On         string `json:"on"`
	Repository string `json:"repository"`
	Commit     string `json:"commit"`
	File       string `json:"file"`
	Line       int    `json:"line"`
}

// LeftOut names the files that were in the agent's checkout and are not in the change. A folder ends in a slash.
type LeftOut struct {
	// Ignored are those that the agent wrote and git ignores.
	Ignored []string `json:"ignored,omitempty"`
	// Litter are those that look like what tools leave behind, and that the agent did not add on purpose.
	Litter []string `json:"litter,omitempty"`
}

// Visit is a time that a person had a shell in a job's sandbox. What they typed is not recorded.
type Visit struct {
	By      string    `json:"by"`
	Job     string    `json:"job"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	// ChangedFiles is set if files that git sees were different afterwards.
	ChangedFiles bool `json:"changedFiles"`
}

// Revision is a commit with its tree.
type Revision struct {
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit"`
	Tree   string `json:"tree"`
}

// Request is what was asked for, as it stood when it was approved.
type Request struct {
	Requester string `json:"requester"`
	URL       string `json:"url,omitempty"`
	Text      string `json:"text"`
	SHA256    string `json:"sha256"`
}

// Question is one that the agent asked, and how it was settled.
type Question struct {
	Question   string   `json:"question"`
	Options    []string `json:"options,omitempty"`
	Assumption string   `json:"assumption,omitempty"`
	Answer     string   `json:"answer,omitempty"`
	AnsweredBy string   `json:"answeredBy,omitempty"`
	// Assumed is set when nobody answered in time and the job went on with the assumption.
	Assumed bool `json:"assumed,omitempty"`
}

// Grant is something that a person allowed while the job ran: a budget, a host, or publication.
type Grant struct {
	Kind  string    `json:"kind"`
	Value string    `json:"value,omitempty"`
	By    string    `json:"by"`
	At    time.Time `json:"at"`
}

// Claims are the agent's own words. Nothing in a verdict rests on them.
type Claims struct {
	Title   string `json:"title,omitempty"`
	Summary string `json:"summary,omitempty"`
}

// Policy says where the commands came from.
type Policy struct {
	Commit string `json:"commit"`
	// Source is the path of the repository's file, or "detected".
	Source string `json:"source"`
	// Organisation names the repository whose file gave the defaults, as OWNER/.github@COMMIT.
	Organisation string `json:"organisation,omitempty"`
	// Repaired is the recipe, written as a repository's file, if a model repaired the detected one.
	Repaired string `json:"repaired,omitempty"`
}

// Model is what the gateway metered.
type Model struct {
	Provider         string  `json:"provider,omitempty"`
	Name             string  `json:"name,omitempty"`
	Turns            int     `json:"turns"`
	InputTokens      int64   `json:"inputTokens"`
	OutputTokens     int64   `json:"outputTokens"`
	CacheReadTokens  int64   `json:"cacheReadTokens"`
	CacheWriteTokens int64   `json:"cacheWriteTokens"`
	SpendUSD         float64 `json:"spendUSD"`
	// Unpriced is set when some turns had no known price, so SpendUSD leaves them out.
	Unpriced bool `json:"unpriced,omitempty"`
	// AtHighestPrice is set when SpendUSD is an estimate: turns with no known price count at the provider's highest.
	AtHighestPrice bool `json:"atHighestPrice,omitempty"`
}

// Engine is the agent that last worked on the job. An outside program's name and version are its own word.
type Engine struct {
	Name string `json:"name"`
	// Program is the name that an ACP agent gave.
	Program string `json:"program,omitempty"`
	Version string `json:"version,omitempty"`
	// Agent is the custom agent that the program ran.
	Agent string `json:"agent,omitempty"`
}

// Context is what the agent drew on beside the request and the code.
type Context struct {
	// Notes are the ids of the repository's notes that it was given.
	Notes []string `json:"notes,omitempty"`
	// Queries counts those that it sent to the database of Environment. Neither they nor their rows are recorded here.
	Environment string `json:"environment,omitempty"`
	Queries     int    `json:"queries,omitempty"`
	// Tools are those of the operator's MCP servers that it called. Neither arguments nor results are recorded here.
	Tools []ToolUse `json:"tools,omitempty"`
	// BrokenSkills says which of the repository's skills were left out, and why.
	BrokenSkills []string `json:"brokenSkills,omitempty"`
}

// ToolUse counts the calls of one tool of an MCP server.
type ToolUse struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
	Calls  int    `json:"calls"`
	// Private is set unless the operator says that the server's data is public.
	Private bool `json:"private,omitempty"`
}

// Sandbox says what held the commands.
type Sandbox struct {
	Backend   string `json:"backend"`
	Isolation string `json:"isolation"`
	// Image is the operator's name for the image, if one was chosen.
	Image   string  `json:"image,omitempty"`
	Seccomp bool    `json:"seccomp"`
	Limits  []Limit `json:"limits,omitempty"`
}

// Limit is a resource limit and the means by which it was held.
type Limit struct {
	Resource string `json:"resource"`
	Value    string `json:"value"`
	HeldBy   string `json:"heldBy"`
}

// Gate is the setting of one gate and what came of it.
type Gate struct {
	Name    string `json:"name"`
	On      bool   `json:"on"`
	Outcome string `json:"outcome"`
}

// Measure is a figure on the base and on the head. A side is absent when it could not be measured.
type Measure struct {
	Name string `json:"name"`
	// Unit is "%", or empty for a count.
	Unit   string   `json:"unit,omitempty"`
	Before *float64 `json:"before,omitempty"`
	After  *float64 `json:"after,omitempty"`
}

// Egress counts the proxy's decisions about one host for one command.
type Egress struct {
	// For is a command's name, "setup" or "agent".
	For     string `json:"for"`
	Host    string `json:"host"`
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason,omitempty"`
	Count   int    `json:"count"`
}

// Cleanup is what a fresh listing of the backend showed after the job.
type Cleanup struct {
	Sandboxes  int `json:"sandboxesLeft"`
	Workspaces int `json:"workspacesLeft"`
	// Note says why something is left, or why the listing failed.
	Note string `json:"note,omitempty"`
}
