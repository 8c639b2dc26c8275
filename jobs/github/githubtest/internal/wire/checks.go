package wire

// CheckRun is a check run.
type CheckRun struct {
	ID           int64       `json:"id"`
	NodeID       string      `json:"node_id"`
	Name         string      `json:"name"`
	HeadSHA      string      `json:"head_sha"`
	ExternalID   string      `json:"external_id"`
	URL          string      `json:"url"`
	HTMLURL      string      `json:"html_url"`
	DetailsURL   string      `json:"details_url"`
	Status       string      `json:"status"`
	Conclusion   Text        `json:"conclusion"`
	StartedAt    Time        `json:"started_at"`
	CompletedAt  Time        `json:"completed_at"`
	Output       CheckOutput `json:"output"`
	CheckSuite   CheckSuite  `json:"check_suite"`
	App          *App        `json:"app"`
	PullRequests []CheckPull `json:"pull_requests"`
}

// CheckOutput is the text of a check run.
type CheckOutput struct {
	Title            Text   `json:"title"`
	Summary          Text   `json:"summary"`
	Text             Text   `json:"text"`
	AnnotationsCount int    `json:"annotations_count"`
	AnnotationsURL   string `json:"annotations_url"`
}

// CheckSuite groups one App's check runs on one commit.
type CheckSuite struct {
	ID int64 `json:"id"`
}

// CheckPull is the short form of a pull request in a check run.
type CheckPull struct {
	ID     int64        `json:"id"`
	Number int          `json:"number"`
	URL    string       `json:"url"`
	Head   CheckPullEnd `json:"head"`
	Base   CheckPullEnd `json:"base"`
}

// CheckPullEnd is the head or the base of a CheckPull.
type CheckPullEnd struct {
	Ref  string        `json:"ref"`
	SHA  string        `json:"sha"`
	Repo CheckPullRepo `json:"repo"`
}

// CheckPullRepo is the repository of a CheckPullEnd.
type CheckPullRepo struct {
	ID   int64  `json:"id"`
	URL  string `json:"url"`
	Name string `json:"name"`
}

// CheckRuns is a page of check runs.
type CheckRuns struct {
	TotalCount int        `json:"total_count"`
	CheckRuns  []CheckRun `json:"check_runs"`
}

// Annotation is a check run's note on some lines.
type Annotation struct {
	Path        string `json:"path"`
	StartLine   int    `json:"start_line"`
	EndLine     int    `json:"end_line"`
	StartColumn *int   `json:"start_column"`
	EndColumn   *int   `json:"end_column"`
	Level       string `json:"annotation_level"`
	Title       Text   `json:"title"`
	Message     string `json:"message"`
	RawDetails  Text   `json:"raw_details"`
	BlobHref    string `json:"blob_href"`
}

// Status is a commit status. The combined status leaves Creator out.
type Status struct {
	ID          int64  `json:"id"`
	NodeID      string `json:"node_id"`
	URL         string `json:"url"`
	AvatarURL   Null   `json:"avatar_url"`
	State       string `json:"state"`
	Context     string `json:"context"`
	Description Text   `json:"description"`
	TargetURL   Text   `json:"target_url"`
	CreatedAt   Time   `json:"created_at"`
	UpdatedAt   Time   `json:"updated_at"`
	Creator     *User  `json:"creator,omitempty"`
}

// CombinedStatus is the latest status of each context on a commit.
type CombinedStatus struct {
	State      string     `json:"state"`
	SHA        string     `json:"sha"`
	TotalCount int        `json:"total_count"`
	Statuses   []Status   `json:"statuses"`
	Repository Repository `json:"repository"`
	CommitURL  string     `json:"commit_url"`
	URL        string     `json:"url"`
}
