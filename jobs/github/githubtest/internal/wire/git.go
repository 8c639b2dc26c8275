package wire

// Object points at a git object.
type Object struct {
	SHA     string `json:"sha"`
	Type    string `json:"type,omitempty"`
	URL     string `json:"url"`
	HTMLURL string `json:"html_url,omitempty"`
}

// Ref is a git reference.
type Ref struct {
	Ref    string `json:"ref"`
	NodeID string `json:"node_id"`
	URL    string `json:"url"`
	Object Object `json:"object"`
}

// Tree is one level of a git tree.
type Tree struct {
	SHA       string      `json:"sha"`
	URL       string      `json:"url"`
	Truncated bool        `json:"truncated"`
	Tree      []TreeEntry `json:"tree"`
}

// TreeEntry is a file or folder of a Tree.
type TreeEntry struct {
	Path string `json:"path"`
	Mode string `json:"mode"`
	Type string `json:"type"`
	SHA  string `json:"sha"`
}

// Identity is the author or committer of a commit.
type Identity struct {
	Name  string `json:"name"`
	Email string `json:"email"`
	Date  Time   `json:"date,omitzero"`
}

// Verification says whether GitHub trusts a commit's signature.
type Verification struct {
	Verified   bool   `json:"verified"`
	Reason     string `json:"reason"`
	Signature  Text   `json:"signature"`
	Payload    Text   `json:"payload"`
	VerifiedAt Time   `json:"verified_at"`
}

// CommitContent is what git itself stores of a commit.
type CommitContent struct {
	URL          string       `json:"url"`
	Author       Identity     `json:"author"`
	Committer    Identity     `json:"committer"`
	Message      string       `json:"message"`
	Tree         Object       `json:"tree"`
	Verification Verification `json:"verification"`
}

// GitCommit is a commit in the Git Data API.
type GitCommit struct {
	SHA     string   `json:"sha"`
	NodeID  string   `json:"node_id"`
	HTMLURL string   `json:"html_url"`
	Parents []Object `json:"parents"`
	CommitContent
}

// Commit is a commit elsewhere in the API.
type Commit struct {
	SHA         string   `json:"sha"`
	NodeID      string   `json:"node_id"`
	URL         string   `json:"url"`
	HTMLURL     string   `json:"html_url"`
	CommentsURL string   `json:"comments_url"`
	Author      Null     `json:"author"`
	Committer   Null     `json:"committer"`
	Parents     []Object `json:"parents"`
	Commit      struct {
		CommitContent
		CommentCount int `json:"comment_count"`
	} `json:"commit"`
}
