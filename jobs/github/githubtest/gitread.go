package githubtest

import (
	"encoding/base64"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

func getTree(c *call) error {
	id := c.repo.git.Resolve(c.params["tree_sha"], "tree")
	if id == "" {
		return errNotFound
	}
	return c.sendTree(id, c.ok)
}

// sendTree answers with the top level of a tree.
func (c *call) sendTree(id string, send func(any) error) error {
	entries, err := c.repo.git.ListTree(id, false)
	if err != nil {
		return err
	}
	return send(object{
		"sha": id, "url": c.repo.url("/git/trees/%s", id), "truncated": false,
		"tree": each(entries, func(e bare.Entry) object { return object{"path": e.Path, "mode": e.Mode, "type": e.Type, "sha": e.SHA} }),
	})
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
	return c.ok(object{
		"sha": id, "node_id": nodeID("B", id), "url": c.repo.url("/git/blobs/%s", id), "size": len(content),
		"encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(content)) + "\n",
	})
}
