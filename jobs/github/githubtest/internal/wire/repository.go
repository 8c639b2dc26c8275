package wire

// RepositoryName is the short form of a repository in installation webhooks.
type RepositoryName struct {
	ID       int64  `json:"id"`
	NodeID   string `json:"node_id"`
	Name     string `json:"name"`
	FullName string `json:"full_name"`
	Private  bool   `json:"private"`
}

// Repository satisfies each of the description's several repository schemas.
type Repository struct {
	RepositoryName
	Owner         User   `json:"owner"`
	Fork          bool   `json:"fork"`
	Archived      bool   `json:"archived"`
	DefaultBranch string `json:"default_branch"`
	Visibility    string `json:"visibility"`
	HTMLURL       string `json:"html_url"`
	CloneURL      string `json:"clone_url"`
	GitURL        string `json:"git_url"`
	SSHURL        string `json:"ssh_url"`
	SVNURL        string `json:"svn_url"`
	HasIssues     bool   `json:"has_issues"`
	CreatedAt     Time   `json:"created_at"`
	UpdatedAt     Time   `json:"updated_at"`
	PushedAt      Time   `json:"pushed_at"`
	RepositoryLinks
	repositoryUnused
}

// repositoryUnused are required fields that keep their zero values.
type repositoryUnused struct {
	Description      Null  `json:"description"`
	Homepage         Null  `json:"homepage"`
	Language         Null  `json:"language"`
	License          Null  `json:"license"`
	MirrorURL        Null  `json:"mirror_url"`
	Topics           Empty `json:"topics"`
	Size             int   `json:"size"`
	Forks            int   `json:"forks"`
	ForksCount       int   `json:"forks_count"`
	NetworkCount     int   `json:"network_count"`
	OpenIssues       int   `json:"open_issues"`
	OpenIssuesCount  int   `json:"open_issues_count"`
	StargazersCount  int   `json:"stargazers_count"`
	SubscribersCount int   `json:"subscribers_count"`
	Watchers         int   `json:"watchers"`
	WatchersCount    int   `json:"watchers_count"`
	HasDiscussions   bool  `json:"has_discussions"`
	HasDownloads     bool  `json:"has_downloads"`
	HasPages         bool  `json:"has_pages"`
	HasProjects      bool  `json:"has_projects"`
	HasWiki          bool  `json:"has_wiki"`
	Disabled         bool  `json:"disabled"`
}

// RepositoryLinks are the API addresses under a repository.
type RepositoryLinks struct {
	URL           string `json:"url"`
	Archive       string `json:"archive_url" link:"/{archive_format}{/ref}"`
	Assignees     string `json:"assignees_url" link:"/assignees{/user}"`
	Blobs         string `json:"blobs_url" link:"/git/blobs{/sha}"`
	Branches      string `json:"branches_url" link:"/branches{/branch}"`
	Collaborators string `json:"collaborators_url" link:"/collaborators{/collaborator}"`
	Comments      string `json:"comments_url" link:"/comments{/number}"`
	Commits       string `json:"commits_url" link:"/commits{/sha}"`
	Compare       string `json:"compare_url" link:"/compare/{base}...{head}"`
	Contents      string `json:"contents_url" link:"/contents/{+path}"`
	Contributors  string `json:"contributors_url" link:"/contributors"`
	Deployments   string `json:"deployments_url" link:"/deployments"`
	Downloads     string `json:"downloads_url" link:"/downloads"`
	Events        string `json:"events_url" link:"/events"`
	Forks         string `json:"forks_url" link:"/forks"`
	GitCommits    string `json:"git_commits_url" link:"/git/commits{/sha}"`
	GitRefs       string `json:"git_refs_url" link:"/git/refs{/sha}"`
	GitTags       string `json:"git_tags_url" link:"/git/tags{/sha}"`
	Hooks         string `json:"hooks_url" link:"/hooks"`
	IssueComment  string `json:"issue_comment_url" link:"/issues/comments{/number}"`
	IssueEvents   string `json:"issue_events_url" link:"/issues/events{/number}"`
	Issues        string `json:"issues_url" link:"/issues{/number}"`
	Keys          string `json:"keys_url" link:"/keys{/key_id}"`
	Labels        string `json:"labels_url" link:"/labels{/name}"`
	Languages     string `json:"languages_url" link:"/languages"`
	Merges        string `json:"merges_url" link:"/merges"`
	Milestones    string `json:"milestones_url" link:"/milestones{/number}"`
	Notifications string `json:"notifications_url" link:"/notifications{?since,all,participating}"`
	Pulls         string `json:"pulls_url" link:"/pulls{/number}"`
	Releases      string `json:"releases_url" link:"/releases{/id}"`
	Stargazers    string `json:"stargazers_url" link:"/stargazers"`
	Statuses      string `json:"statuses_url" link:"/statuses/{sha}"`
	Subscribers   string `json:"subscribers_url" link:"/subscribers"`
	Subscription  string `json:"subscription_url" link:"/subscription"`
	Tags          string `json:"tags_url" link:"/tags"`
	Teams         string `json:"teams_url" link:"/teams"`
	Trees         string `json:"trees_url" link:"/git/trees{/sha}"`
}

// Repositories is a page of an installation's repositories.
type Repositories struct {
	TotalCount   int          `json:"total_count"`
	Repositories []Repository `json:"repositories"`
}

// Branch is a branch with its classic protection.
type Branch struct {
	Name   string `json:"name"`
	Commit Commit `json:"commit"`
	Links  struct {
		HTML string `json:"html"`
		Self string `json:"self"`
	} `json:"_links"`
	Protected  bool `json:"protected"`
	Protection struct {
		Enabled bool `json:"enabled"`
	} `json:"protection"`
	ProtectionURL string `json:"protection_url"`
}

// Rule is a rule that applies to a branch.
type Rule struct {
	Type       string `json:"type"`
	Parameters any    `json:"parameters,omitempty"`
	SourceType string `json:"ruleset_source_type"`
	Source     string `json:"ruleset_source"`
	RulesetID  int    `json:"ruleset_id"`
}

// ReviewRule holds the parameters of a pull_request rule.
type ReviewRule struct {
	Approvals        int  `json:"required_approving_review_count"`
	DismissStale     bool `json:"dismiss_stale_reviews_on_push"`
	CodeOwners       bool `json:"require_code_owner_review"`
	LastPush         bool `json:"require_last_push_approval"`
	ThreadResolution bool `json:"required_review_thread_resolution"`
}
