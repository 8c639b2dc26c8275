package wire

// Payload is the body of any webhook. Each event sets the fields that it has.
type Payload struct {
	Action            string    `json:"action,omitempty"`
	Number            int       `json:"number,omitempty"`
	Before            string    `json:"before,omitempty"`
	After             string    `json:"after,omitempty"`
	Changes           *Changes  `json:"changes,omitempty"`
	Issue             *Issue    `json:"issue,omitempty"`
	PullRequest       *Pull     `json:"pull_request,omitempty"`
	Label             *Label    `json:"label,omitempty"`
	Review            *Review   `json:"review,omitempty"`
	RequestedReviewer *User     `json:"requested_reviewer,omitempty"`
	CheckRun          *CheckRun `json:"check_run,omitempty"`
	// Comment is a Comment or a WebhookReviewComment.
	Comment any `json:"comment,omitempty"`
	*Push
	*StatusChange
	*RepositoriesChange

	Repositories []RepositoryName `json:"repositories,omitempty"`
	Repository   *Repository      `json:"repository,omitempty"`
	// Installation is an Installation in events about one, and an InstallationID in all others.
	Installation any  `json:"installation"`
	Sender       User `json:"sender"`
}

// InstallationID names the installation that a webhook is for.
type InstallationID struct {
	ID     int64  `json:"id"`
	NodeID string `json:"node_id"`
}

// Changes holds the earlier values of what was edited.
type Changes struct {
	Title      *From[string]      `json:"title,omitempty"`
	Body       *From[string]      `json:"body,omitempty"`
	Base       *BaseChange        `json:"base,omitempty"`
	Repository *NameChange        `json:"repository,omitempty"`
	Owner      *From[OwnerBefore] `json:"owner,omitempty"`

	NewIssue      *Issue      `json:"new_issue,omitempty"`
	NewRepository *Repository `json:"new_repository,omitempty"`
}

// From is an earlier value.
type From[T any] struct {
	From T `json:"from"`
}

// BaseChange is a pull request's earlier base.
type BaseChange struct {
	Ref From[string] `json:"ref"`
	SHA From[string] `json:"sha"`
}

// NameChange is a repository's earlier name.
type NameChange struct {
	Name From[string] `json:"name"`
}

// OwnerBefore is a repository's earlier owner.
type OwnerBefore struct {
	User *User `json:"user"`
}

// Push is the part of a Payload that the push event adds.
type Push struct {
	Ref        string       `json:"ref"`
	BaseRef    Null         `json:"base_ref"`
	Created    bool         `json:"created"`
	Deleted    bool         `json:"deleted"`
	Forced     bool         `json:"forced"`
	Compare    string       `json:"compare"`
	Commits    []PushCommit `json:"commits"`
	HeadCommit *PushCommit  `json:"head_commit"`
	Pusher     Identity     `json:"pusher"`
}

// PushCommit is a commit of a Push.
type PushCommit struct {
	ID        string   `json:"id"`
	TreeID    string   `json:"tree_id"`
	Distinct  bool     `json:"distinct"`
	Message   string   `json:"message"`
	Timestamp Time     `json:"timestamp"`
	URL       string   `json:"url"`
	Author    Identity `json:"author"`
	Committer Identity `json:"committer"`
}

// StatusChange is the part of a Payload that the status event adds.
type StatusChange struct {
	ID          int64          `json:"id"`
	SHA         string         `json:"sha"`
	Name        string         `json:"name"`
	State       string         `json:"state"`
	Context     string         `json:"context"`
	Description Text           `json:"description"`
	TargetURL   Text           `json:"target_url"`
	Commit      Commit         `json:"commit"`
	Branches    []StatusBranch `json:"branches"`
	CreatedAt   Time           `json:"created_at"`
	UpdatedAt   Time           `json:"updated_at"`
}

// StatusBranch is a branch whose head got a status.
type StatusBranch struct {
	Name      string `json:"name"`
	Commit    Object `json:"commit"`
	Protected bool   `json:"protected"`
}

// RepositoriesChange is the part of a Payload that the installation_repositories event adds.
type RepositoriesChange struct {
	Selection string           `json:"repository_selection"`
	Added     []RepositoryName `json:"repositories_added"`
	Removed   []RepositoryName `json:"repositories_removed"`
	Requester Null             `json:"requester"`
}
