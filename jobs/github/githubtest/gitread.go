package githubtest

import "encoding/base64"

func getTree(c *call) error {
	id := c.repo.git.Resolve(c.params["tree_sha"], "tree")
	if id == "" {
		return errNotFound
	}
	entries, err := c.repo.git.ListTree(id, false)
	if err != nil {
		return err
	}
	type entry struct {
		Path string `json:"path"`
		Mode string `json:"mode"`
		Type string `json:"type"`
		SHA  string `json:"sha"`
	}
	listed := []entry{}
	for _, e := range entries {
		listed = append(listed, entry{e.Path, e.Mode, e.Type, e.SHA})
	}
	return c.ok(struct {
		SHA       string  `json:"sha"`
		URL       string  `json:"url"`
		Truncated bool    `json:"truncated"`
		Tree      []entry `json:"tree"`
	}{id, c.repo.url("/git/trees/%s", id), false, listed})
}

func getBlob(c *call) error {
	id := c.params["file_sha"]
	if !c.repo.has("blob", id) {
		return errNotFound
	}
	content, err := c.repo.git.ReadBlob(id)
	if err != nil {
		return err
	}
	return c.ok(struct {
		SHA      string `json:"sha"`
		NodeID   string `json:"node_id"`
		URL      string `json:"url"`
		Size     int    `json:"size"`
		Encoding string `json:"encoding"`
		Content  string `json:"content"`
	}{
		id, nodeID("B", id), c.repo.url("/git/blobs/%s", id), len(content),
		"base64", base64.StdEncoding.EncodeToString([]byte(content)) + "\n",
	})
}
