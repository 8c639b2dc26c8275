package githubtest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

const maxBlobBytes = 40 << 20

var typeOfMode = map[string]string{
	"100644": "blob", "100755": "blob", "120000": "blob", "040000": "tree", "160000": "commit",
}

// has reports whether id is the whole id of an object of that kind.
func (r *Repo) has(kind, id string) bool { return bare.IsID(id) && r.git.Resolve(id, kind) == id }

func createBlob(c *call) error {
	var body struct {
		Content  *string `json:"content"`
		Encoding string  `json:"encoding"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	if body.Content == nil {
		return invalid("Blob", "content", "")
	}
	content := []byte(*body.Content)
	switch body.Encoding {
	case "", "utf-8":
	case "base64":
		var err error
		if content, err = base64.StdEncoding.DecodeString(*body.Content); err != nil {
			return invalid("Blob", "content", "")
		}
	default:
		return invalid("Blob", "encoding", "")
	}
	if len(content) > maxBlobBytes {
		return unprocessable("Sorry, your input was too large to process.")
	}
	id, err := c.repo.git.WriteBlob(content)
	if err != nil {
		return err
	}
	return c.created(object{"sha": id, "url": c.repo.url("/git/blobs/%s", id)})
}

type treeEntryInput struct {
	Path    string          `json:"path"`
	Mode    string          `json:"mode"`
	Type    string          `json:"type"`
	SHA     json.RawMessage `json:"sha"` // null deletes the path, which leaving it out does not
	Content *string         `json:"content"`
}

func (c *call) treeEntry(input treeEntryInput) (entry bare.Entry, err error) {
	entry = bare.Entry{Path: input.Path, Mode: input.Mode, Type: typeOfMode[input.Mode]}
	malformed := slices.ContainsFunc(strings.Split(input.Path, "/"), func(part string) bool {
		return part == "" || part == "." || part == ".." || strings.EqualFold(part, ".git")
	})
	switch {
	case malformed:
		return entry, unprocessable("tree.path contains a malformed path component")
	case entry.Type == "" || input.Type != "" && input.Type != entry.Type:
		return entry, unprocessable("Must supply a valid tree.mode")
	case (input.SHA == nil) == (input.Content == nil || *input.Content == ""):
		return entry, unprocessable(
			"Must supply either tree.sha or tree.content. Request will be rejected if both are present.")
	case strings.HasPrefix(input.Path, workflowsDir) && !c.token.may(writes("workflows")):
		return entry, errNotAccessible
	case input.Content != nil:
		entry.SHA, err = c.repo.git.WriteBlob([]byte(*input.Content))
		return entry, err
	case string(input.SHA) == "null":
		return entry, nil
	}
	entry.SHA = strings.Trim(string(input.SHA), `"`)
	if !bare.IsID(entry.SHA) || entry.Type != "commit" && !c.repo.has(entry.Type, entry.SHA) {
		return entry, unprocessable("tree.sha %s is not a valid %s", entry.SHA, entry.Type)
	}
	return entry, nil
}

func createTree(c *call) error {
	var body struct {
		BaseTree string           `json:"base_tree"`
		Tree     []treeEntryInput `json:"tree"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	if len(body.Tree) == 0 {
		return unprocessable("Invalid tree info")
	}
	edit := bare.Edit{Base: c.repo.git.Resolve(body.BaseTree, "tree")}
	if body.BaseTree != "" && edit.Base == "" {
		return unprocessable("base_tree is not a valid tree oid")
	}
	for _, input := range body.Tree {
		entry, err := c.treeEntry(input)
		if err != nil {
			return err
		}
		edit.Entries = append(edit.Entries, entry)
	}
	id, err := c.repo.git.WriteTree(edit)
	if err != nil {
		return unprocessable("GitRPC::BadObjectState: %v", err)
	}
	return c.sendTree(id, c.created)
}

// createCommit takes no author, committer or signature: with any of those, GitHub would not sign.
func createCommit(c *call) error {
	var body struct {
		Message string   `json:"message"`
		Tree    string   `json:"tree"`
		Parents []string `json:"parents"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	switch {
	case body.Message == "":
		return invalid("Commit", "message", "")
	case !c.repo.has("tree", body.Tree):
		return unprocessable("Tree SHA does not exist")
	case slices.ContainsFunc(body.Parents, func(id string) bool { return !c.repo.has("commit", id) }):
		return unprocessable("Parent SHA does not exist or is not a commit object")
	}
	id, err := c.repo.writeSigned(bare.Commit{Tree: body.Tree, Parents: body.Parents, Message: body.Message, Author: c.app.bot.identity()})
	if err != nil {
		return err
	}
	rendered, err := c.repo.renderGitCommit(id)
	if err != nil {
		return err
	}
	return c.created(rendered)
}

// writeSigned commits as GitHub. The signature changes the commit's id as a real one does, but no PGP program
// would accept it: the stand-in remembers which commits it signed.
func (r *Repo) writeSigned(commit bare.Commit) (string, error) {
	commit.Committer = bare.Identity{Name: "GitHub", Email: "noreply@github.com", When: r.server.now()}
	sum := sha256.Sum256(commit.Encode())
	commit.Signature = "-----BEGIN PGP SIGNATURE-----\n\n" + base64.StdEncoding.EncodeToString(sum[:]) +
		"\n-----END PGP SIGNATURE-----\n"
	id, err := r.git.WriteCommit(commit)
	if err == nil {
		r.server.signed[id] = true
	}
	return id, err
}

// Verified reports whether GitHub would show a commit as verified.
func (r *Repo) Verified(commit string) bool {
	return look(r.server, func() bool { return r.server.signed[commit] })
}

func renderIdentity(i bare.Identity) object {
	return object{"name": i.Name, "email": i.Email, "date": stamp(i.When)}
}

// renderCommitLink points at a commit.
func (r *Repo) renderCommitLink(id string) object {
	return object{"sha": id, "url": r.url("/git/commits/%s", id), "html_url": r.htmlURL() + "/commit/" + id}
}

// renderGitCommit gives a commit as the routes below /git have it.
func (r *Repo) renderGitCommit(id string) (object, error) {
	commit, err := r.git.ReadCommit(id)
	if err != nil {
		return nil, err
	}
	verification := object{"verified": false, "reason": "unsigned", "signature": nil, "payload": nil, "verified_at": nil}
	if commit.Signature != "" {
		payload := commit
		payload.Signature = ""
		merge(verification, object{"reason": "unknown_key", "signature": commit.Signature, "payload": string(payload.Encode())})
	}
	if r.server.signed[id] {
		merge(verification, object{"verified": true, "reason": "valid", "verified_at": stamp(commit.Committer.When)})
	}
	return merge(r.renderCommitLink(id), object{
		"node_id": nodeID("C", id), "parents": each(commit.Parents, r.renderCommitLink),
		"author": renderIdentity(commit.Author), "committer": renderIdentity(commit.Committer),
		"message": strings.TrimRight(commit.Message, "\n"), "verification": verification,
		"tree": object{"sha": commit.Tree, "url": r.url("/git/trees/%s", commit.Tree)},
	}), nil
}

// renderCommit gives a commit as all other routes have it, with what git itself stores one level down.
func (r *Repo) renderCommit(id string) (object, error) {
	inner, err := r.renderGitCommit(id)
	if err != nil {
		return nil, err
	}
	commit, err := r.git.ReadCommit(id)
	if err != nil {
		return nil, err
	}
	outer := object{
		"url": r.url("/commits/%s", id), "comments_url": r.url("/commits/%s/comments", id),
		"author": r.server.owner(commit.Author).render(), "committer": nil,
		"commit": merge(inner, object{"comment_count": 0}),
	}
	for _, name := range []string{"sha", "node_id", "html_url", "parents"} {
		outer[name] = inner[name]
		delete(inner, name)
	}
	return outer, nil
}
