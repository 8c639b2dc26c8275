package githubtest

import (
	"encoding/json"
	"net/http"
	"regexp"
)

var lfsBatchPath = regexp.MustCompile(`^/([^/]+/[^/]+)\.git/info/lfs/objects/batch$`)

// serveLFSBatch answers Git LFS's batch API, as for a repository whose objects were never uploaded.
func (c *call) serveLFSBatch() error {
	if err := c.authorizeGit(lfsBatchPath.FindStringSubmatch(c.path)[1], false); err != nil {
		return err
	}
	var batch struct {
		Objects []map[string]any `json:"objects"`
	}
	if err := json.Unmarshal(c.body, &batch); err != nil {
		return refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	for _, object := range batch.Objects {
		if object != nil {
			object["error"] = map[string]any{"code": http.StatusNotFound, "message": "Object does not exist on the server"}
		}
	}
	return c.send(http.StatusOK, batch)
}
