package githubtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

// Commit is a commit that a person pushes. It changes only the paths that it names.
type Commit struct {
	Branch     string            // default: the default branch, which is also where a new branch starts
	Onto       string            // the parent, if not the branch's head; on an existing branch this forces the push
	Message    string            // default "Change files"
	Folder     string            // add this folder's files
	Files      map[string]string // add these, by path
	Submodules map[string]string // add gitlinks: a commit id by path
	Delete     []string
}

// Push makes a commit as a person, moves the branch to it, and returns its id.
func (r *Repo) Push(by *User, commit Commit) (string, error) {
	defer r.server.change()()
	id, err := r.push(by, commit)
	if err != nil {
		return "", fmt.Errorf("push to %s: %w", r.fullName(), err)
	}
	return id, nil
}

// DeleteBranch removes a branch, which closes the pull requests that use it.
func (r *Repo) DeleteBranch(by *User, branch string) error {
	defer r.server.change()()
	head := r.git.Branch(branch)
	if head == "" {
		return fmt.Errorf("%s has no branch %q", r.fullName(), branch)
	}
	return r.moveRef(by, bare.Update{Ref: "refs/heads/" + branch, Old: head, New: bare.Zero})
}

func (r *Repo) push(by *User, commit Commit) (string, error) {
	branch := cmp.Or(commit.Branch, r.defaultBranch)
	old := r.git.Branch(branch)
	parent := old
	if commit.Onto != "" {
		parent = r.git.Resolve(commit.Onto, "commit")
		if parent == "" {
			return "", fmt.Errorf("no commit %q", commit.Onto)
		}
	} else if old == "" && branch != r.defaultBranch {
		parent = r.git.Branch(r.defaultBranch)
	}
	entries, err := commit.entries(r.git)
	if err != nil {
		return "", err
	}
	tree, err := r.git.WriteTree(bare.Edit{Base: parent, Folder: commit.Folder, Entries: entries})
	if err != nil {
		return "", err
	}
	id, err := r.git.WriteCommit(bare.Commit{
		Tree: tree, Parents: strings.Fields(parent), Author: by.identity(), Committer: by.identity(),
		Message: cmp.Or(commit.Message, "Change files") + "\n",
	})
	if err != nil {
		return "", err
	}
	return id, r.moveRef(by, bare.Update{Ref: "refs/heads/" + branch, Old: cmp.Or(old, bare.Zero), New: id})
}

func (c Commit) entries(git bare.Repo) ([]bare.Entry, error) {
	entries := each(c.Delete, func(path string) bare.Entry { return bare.Entry{Path: path} })
	for _, path := range slices.Sorted(maps.Keys(c.Files)) {
		id, err := git.WriteBlob([]byte(c.Files[path]))
		if err != nil {
			return nil, err
		}
		entries = append(entries, bare.Entry{Mode: "100644", Type: "blob", SHA: id, Path: path})
	}
	for path, id := range c.Submodules {
		entries = append(entries, bare.Entry{Mode: "160000", Type: "commit", SHA: id, Path: path})
	}
	return entries, nil
}

func (r *Repo) moveRef(by *User, update bare.Update) error {
	if err := r.git.Apply(update); err != nil {
		return err
	}
	return r.refMoved(by, update)
}

// refMoved does what follows on GitHub when a ref has changed, by whatever means.
func (r *Repo) refMoved(by *User, update bare.Update) error {
	r.pushed = r.server.now()
	branch, isBranch := strings.CutPrefix(update.Ref, "refs/heads/")
	if !isBranch || update.Old == update.New {
		return nil
	}
	r.activity = append(r.activity, refChange{update, r.server.newID(), by, r.pushed})
	if r.installation.hears("push") {
		push, err := r.renderPush(by, update)
		if err != nil {
			return err
		}
		r.emit("push", by, push)
	}
	for _, target := range r.server.repos {
		for _, pull := range target.openPulls() {
			if err := pull.follow(by, r, branch, update.New); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Repo) renderPush(by *User, update bare.Update) (object, error) {
	created, deleted := update.Old == bare.Zero, update.New == bare.Zero
	push := object{
		"ref": update.Ref, "base_ref": nil, "before": update.Old, "after": update.New,
		"created": created, "deleted": deleted, "forced": false, "commits": []object{}, "head_commit": nil,
		"compare": fmt.Sprintf("%s/compare/%s...%s", r.htmlURL(), update.Old, update.New),
		"pusher":  object{"name": by.Login, "email": by.identity().Email},
	}
	if deleted {
		return push, nil
	}
	ids := []string{update.New}
	if !created {
		base, err := r.git.MergeBase(update.Old, update.New)
		if err != nil {
			return nil, err
		}
		push["forced"] = base != update.Old
		if ids, err = r.git.Commits(update.Old, update.New); err != nil {
			return nil, err
		}
	}
	commits := make([]object, len(ids))
	for i, id := range ids {
		commit, err := r.git.ReadCommit(id)
		if err != nil {
			return nil, err
		}
		commits[i] = object{
			"id": id, "tree_id": commit.Tree, "distinct": true, "message": strings.TrimRight(commit.Message, "\n"),
			"url": r.htmlURL() + "/commit/" + id, "timestamp": stamp(commit.Committer.When),
			"author": renderIdentity(commit.Author), "committer": renderIdentity(commit.Committer),
		}
		push["head_commit"] = commits[i]
	}
	push["commits"] = commits
	return push, nil
}
