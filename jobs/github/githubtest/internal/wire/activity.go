package wire

// Activity is a change to one of a repository's branches.
type Activity struct {
	ID        int64  `json:"id"`
	NodeID    string `json:"node_id"`
	Before    string `json:"before"`
	After     string `json:"after"`
	Ref       string `json:"ref"`
	Timestamp Time   `json:"timestamp"`
	Type      string `json:"activity_type"`
	Actor     *User  `json:"actor"`
}
