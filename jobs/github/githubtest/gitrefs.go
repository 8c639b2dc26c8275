package githubtest

import (
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

var errNoRef = unprocessable("Reference does not exist")

// ref returns the ref that the path names, and its commit or "".
func (c *call) ref() (name, commit string) {
	name = "refs/" + c.params["ref"]
	return name, c.repo.git.Resolve(name, "commit")
}

func (r *Repo) renderRef(name, commit string) object {
	return object{
		"ref": name, "node_id": nodeID("REF", name), "url": r.url("/git/%s", name),
		"object": object{"type": "commit", "sha": commit, "url": r.url("/git/commits/%s", commit)},
	}
}

func getRef(c *call) error {
	name, commit := c.ref()
	if commit == "" {
		return errNotFound
	}
	return c.ok(c.repo.renderRef(name, commit))
}

func createRef(c *call) error {
	var body struct {
		Ref string `json:"ref"`
		SHA string `json:"sha"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	switch {
	case !strings.HasPrefix(body.Ref, "refs/") || strings.Count(body.Ref, "/") < 2:
		return unprocessable("Reference name must start with 'refs/' and have at least two slashes.")
	case !c.repo.has("commit", body.SHA):
		return unprocessable("Object does not exist")
	case c.repo.git.Resolve(body.Ref, "commit") != "":
		return unprocessable("Reference already exists")
	}
	if err := c.applyRef(bare.Update{Ref: body.Ref, Old: bare.Zero, New: body.SHA}); err != nil {
		return err
	}
	return c.created(c.repo.renderRef(body.Ref, body.SHA))
}

func updateRef(c *call) error {
	var body struct {
		SHA   string `json:"sha"`
		Force bool   `json:"force"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	name, old := c.ref()
	if old == "" {
		return errNoRef
	}
	if !c.repo.has("commit", body.SHA) {
		return unprocessable("Object does not exist")
	}
	base, err := c.repo.git.MergeBase(old, body.SHA)
	if err != nil {
		return err
	}
	if base != old && !body.Force {
		return unprocessable("Update is not a fast forward")
	}
	if err := c.applyRef(bare.Update{Ref: name, Old: old, New: body.SHA}); err != nil {
		return err
	}
	return c.ok(c.repo.renderRef(name, body.SHA))
}

// applyRef holds a change made through the API to the same rules as a push.
func (c *call) applyRef(update bare.Update) error {
	if strings.HasPrefix(update.Ref, "refs/pull/") {
		return unprocessable("refs/pull/* is read-only.")
	}
	rejected, err := c.repo.vet(c.repo.git, c.token, update)
	if err != nil {
		return err
	}
	if rejected != nil {
		return rejected.rest
	}
	if err := c.repo.git.Apply(update); err != nil {
		return unprocessable("Reference update failed: %v", err)
	}
	return c.repo.refMoved(c.app.bot, update)
}
