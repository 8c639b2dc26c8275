package wire

// Body is Markdown. HTML is set only for the media types that ask for it.
type Body struct {
	Body Text    `json:"body"`
	HTML *string `json:"body_html,omitempty"`
}

// Topic is what issues and pull requests share.
type Topic struct {
	ID                int64   `json:"id"`
	NodeID            string  `json:"node_id"`
	Number            int     `json:"number"`
	HTMLURL           string  `json:"html_url"`
	State             string  `json:"state"`
	Title             string  `json:"title"`
	User              User    `json:"user"`
	AuthorAssociation string  `json:"author_association"`
	Labels            []Label `json:"labels"`
	Locked            bool    `json:"locked"`
	ActiveLockReason  Null    `json:"active_lock_reason"`
	Assignee          Null    `json:"assignee"`
	Assignees         Empty   `json:"assignees"`
	Milestone         Null    `json:"milestone"`
	CreatedAt         Time    `json:"created_at"`
	UpdatedAt         Time    `json:"updated_at"`
	ClosedAt          Time    `json:"closed_at"`
	Body
}

// Issue is an issue, or a pull request seen as one.
type Issue struct {
	Topic
	IssueLinks
	RepositoryURL string     `json:"repository_url"`
	Comments      int        `json:"comments"`
	Reactions     Reactions  `json:"reactions"`
	Draft         *bool      `json:"draft,omitempty"`
	PullRequest   *IssuePull `json:"pull_request,omitempty"`
}

// IssueLinks are the API addresses under an issue.
type IssueLinks struct {
	URL         string `json:"url"`
	LabelsURL   string `json:"labels_url" link:"/labels{/name}"`
	CommentsURL string `json:"comments_url" link:"/comments"`
	EventsURL   string `json:"events_url" link:"/events"`
}

// IssuePull marks an issue as a pull request.
type IssuePull struct {
	URL      string `json:"url"`
	HTMLURL  string `json:"html_url"`
	DiffURL  string `json:"diff_url"`
	PatchURL string `json:"patch_url"`
	MergedAt Time   `json:"merged_at"`
}

// Label is a repository's label.
type Label struct {
	ID          int64  `json:"id"`
	NodeID      string `json:"node_id"`
	URL         string `json:"url"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Color       string `json:"color"`
	Default     bool   `json:"default"`
	ArchivedAt  Null   `json:"archived_at"`
	ArchivedBy  Null   `json:"archived_by"`
}

// Remark is what comments on issues and on diffs share.
type Remark struct {
	ID                int64     `json:"id"`
	NodeID            string    `json:"node_id"`
	URL               string    `json:"url"`
	HTMLURL           string    `json:"html_url"`
	User              User      `json:"user"`
	AuthorAssociation string    `json:"author_association"`
	CreatedAt         Time      `json:"created_at"`
	UpdatedAt         Time      `json:"updated_at"`
	Reactions         Reactions `json:"reactions"`
	Body
}

// Comment is a comment on an issue, or in a pull request's conversation.
type Comment struct {
	Remark
	IssueURL  string     `json:"issue_url"`
	ViaApp    *App       `json:"performed_via_github_app"`
	Minimized *Minimized `json:"minimized,omitempty"`
}

// Minimized says why a comment was hidden.
type Minimized struct {
	Reason string `json:"reason"`
}

// Reaction is one user's reaction.
type Reaction struct {
	ID        int64  `json:"id"`
	NodeID    string `json:"node_id"`
	User      User   `json:"user"`
	Content   string `json:"content"`
	CreatedAt Time   `json:"created_at"`
}

// Reactions counts reactions by kind.
type Reactions struct {
	URL      string `json:"url"`
	Total    int    `json:"total_count"`
	Up       int    `json:"+1"`
	Down     int    `json:"-1"`
	Laugh    int    `json:"laugh"`
	Confused int    `json:"confused"`
	Heart    int    `json:"heart"`
	Hooray   int    `json:"hooray"`
	Rocket   int    `json:"rocket"`
	Eyes     int    `json:"eyes"`
}

// IssueEvent is an entry of an issue's history. Issue is set only in the repository-wide list.
type IssueEvent struct {
	ID         int64       `json:"id"`
	NodeID     string      `json:"node_id"`
	URL        string      `json:"url"`
	Actor      User        `json:"actor"`
	Event      string      `json:"event"`
	CommitID   Null        `json:"commit_id"`
	CommitURL  Null        `json:"commit_url"`
	CreatedAt  Time        `json:"created_at"`
	ViaApp     *App        `json:"performed_via_github_app"`
	Label      *EventLabel `json:"label,omitempty"`
	Rename     *Rename     `json:"rename,omitempty"`
	LockReason Null        `json:"lock_reason"`
	Issue      *Issue      `json:"issue,omitempty"`
}

// EventLabel is the label of a labeled or unlabeled event.
type EventLabel struct {
	Name  string `json:"name"`
	Color string `json:"color"`
}

// Rename is the change of title of a renamed event.
type Rename struct {
	From string `json:"from"`
	To   string `json:"to"`
}
