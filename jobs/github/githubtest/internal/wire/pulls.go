package wire

// Pull is a pull request. Lists leave PullDetail out.
type Pull struct {
	Topic
	URL                string    `json:"url"`
	DiffURL            string    `json:"diff_url"`
	PatchURL           string    `json:"patch_url"`
	IssueURL           string    `json:"issue_url"`
	CommitsURL         string    `json:"commits_url"`
	CommentsURL        string    `json:"comments_url"`
	ReviewCommentsURL  string    `json:"review_comments_url"`
	ReviewCommentURL   string    `json:"review_comment_url"`
	StatusesURL        string    `json:"statuses_url"`
	Links              PullLinks `json:"_links"`
	Head               PullEnd   `json:"head"`
	Base               PullEnd   `json:"base"`
	Draft              bool      `json:"draft"`
	MergedAt           Time      `json:"merged_at"`
	MergeCommitSHA     Text      `json:"merge_commit_sha"`
	AutoMerge          Null      `json:"auto_merge"`
	RequestedReviewers []User    `json:"requested_reviewers"`
	RequestedTeams     Empty     `json:"requested_teams"`
	*PullDetail
}

// PullDetail is what GitHub adds when one pull request is fetched.
type PullDetail struct {
	Merged              bool   `json:"merged"`
	Mergeable           *bool  `json:"mergeable"`
	MergeableState      string `json:"mergeable_state"`
	MergedBy            *User  `json:"merged_by"`
	MaintainerCanModify bool   `json:"maintainer_can_modify"`
	Comments            int    `json:"comments"`
	ReviewComments      int    `json:"review_comments"`
	Commits             int    `json:"commits"`
	Additions           int    `json:"additions"`
	Deletions           int    `json:"deletions"`
	ChangedFiles        int    `json:"changed_files"`
}

// PullLinks repeats a pull request's addresses.
type PullLinks struct {
	Self           Link `json:"self"`
	HTML           Link `json:"html"`
	Issue          Link `json:"issue"`
	Comments       Link `json:"comments"`
	ReviewComments Link `json:"review_comments"`
	ReviewComment  Link `json:"review_comment"`
	Commits        Link `json:"commits"`
	Statuses       Link `json:"statuses"`
}

// PullEnd is the head or the base of a pull request.
type PullEnd struct {
	Label string     `json:"label"`
	Ref   string     `json:"ref"`
	SHA   string     `json:"sha"`
	User  User       `json:"user"`
	Repo  Repository `json:"repo"`
}

// PullFile is a file that a pull request changes.
type PullFile struct {
	SHA              string `json:"sha"`
	Filename         string `json:"filename"`
	PreviousFilename string `json:"previous_filename,omitempty"`
	Status           string `json:"status"`
	Additions        int    `json:"additions"`
	Deletions        int    `json:"deletions"`
	Changes          int    `json:"changes"`
	BlobURL          string `json:"blob_url"`
	RawURL           string `json:"raw_url"`
	ContentsURL      string `json:"contents_url"`
	Patch            string `json:"patch,omitempty"`
}

// ReviewRequests lists who has been asked for a review.
type ReviewRequests struct {
	Users []User `json:"users"`
	Teams Empty  `json:"teams"`
}

// ReviewLinks repeats the addresses of a review or a review comment.
type ReviewLinks struct {
	Self        Link `json:"self,omitzero"`
	HTML        Link `json:"html"`
	PullRequest Link `json:"pull_request"`
}

// Review is a submitted review. An empty Body is "" in replies and null in webhooks.
type Review struct {
	ID                int64       `json:"id"`
	NodeID            string      `json:"node_id"`
	User              User        `json:"user"`
	AuthorAssociation string      `json:"author_association"`
	Body              *string     `json:"body"`
	BodyHTML          *string     `json:"body_html,omitempty"`
	State             string      `json:"state"`
	CommitID          string      `json:"commit_id"`
	SubmittedAt       Time        `json:"submitted_at"`
	HTMLURL           string      `json:"html_url"`
	PullRequestURL    string      `json:"pull_request_url"`
	Links             ReviewLinks `json:"_links"`
}

// DiffComment is what every form of a review comment has.
type DiffComment struct {
	Remark
	ReviewID         int64       `json:"pull_request_review_id"`
	InReplyTo        int64       `json:"in_reply_to_id,omitempty"`
	Path             string      `json:"path"`
	DiffHunk         string      `json:"diff_hunk"`
	CommitID         string      `json:"commit_id"`
	OriginalCommitID string      `json:"original_commit_id"`
	OriginalPosition int         `json:"original_position"`
	PullRequestURL   string      `json:"pull_request_url"`
	Links            ReviewLinks `json:"_links"`
}

// PositionComment is the older form, without line numbers, in which one review's comments are listed.
type PositionComment struct {
	DiffComment
	Position *int `json:"position"`
}

// ReviewComment is a comment on a diff. An outdated one has no Position and no Line.
type ReviewComment struct {
	DiffComment
	Position          *int   `json:"position,omitempty"`
	Line              *int   `json:"line,omitempty"`
	Side              string `json:"side"`
	StartLine         *int   `json:"start_line"`
	StartSide         Text   `json:"start_side"`
	OriginalLine      int    `json:"original_line"`
	OriginalStartLine *int   `json:"original_start_line"`
	SubjectType       string `json:"subject_type"`
}

// WebhookReviewComment has null where ReviewComment leaves a field out.
type WebhookReviewComment struct {
	ReviewComment
	Position *int `json:"position"`
	Line     *int `json:"line"`
}
