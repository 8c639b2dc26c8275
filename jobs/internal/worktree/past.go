package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Past is a bare repository that shows a person's clone as it stood at an earlier commit: one branch, and the tags in
// its history. It borrows the clone's objects and writes only to itself, so jobs can fetch from it and push to it.
type Past struct {
	// Repo reads all that the clone has.
	*Repo
	// clone is the git folder of the person's worktree, and shared the one that all its worktrees have in common.
	clone, shared string
	branch        string
	// shallow lists the commits at which the history ends.
	shallow string
}

// pastConfig keeps a push from unpacking objects, for which git would renew the dates of the clone's own copies.
const pastConfig = "[core]\nrepositoryformatversion = 0\nbare = true\n[receive]\nunpackLimit = 1\nautogc = false\n[gc]\nauto = 0\n"

// OpenPast makes a [Past] in dir/git, in place of any that is there, for the clone whose git folder is given. Close
// removes dir.
func OpenPast(ctx context.Context, gitDir, dir string) (_ *Past, err error) {
	p := &Past{clone: gitDir}
	if p.shared, err = p.ask(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir"); err != nil {
		return nil, err
	}
	counts, err := p.ask(ctx, "count-objects", "-v")
	if err != nil {
		return nil, err
	}
	stores := []string{p.shared}
	for line := range strings.SplitSeq(counts, "\n") {
		if borrowed, ok := strings.CutPrefix(line, "alternate: "); ok {
			if plain, err := strconv.Unquote(borrowed); err == nil {
				borrowed = plain
			}
			stores = append(stores, filepath.Dir(borrowed))
		}
	}
	shallow, err := os.ReadFile(filepath.Join(p.shared, "shallow"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("read where the clone's history ends: %w", err)
	}
	p.shallow = string(shallow)
	p.branch = p.mainline(ctx)

	own, err := filepath.Abs(filepath.Join(dir, "git"))
	if err != nil {
		return nil, err
	}
	p.Repo = &Repo{dir: own, mirror: &Mirror{dir: p.shared}, objects: newObjects(own, stores...)}
	err = errors.Join(os.RemoveAll(dir), os.MkdirAll(filepath.Join(own, "objects", "info"), 0o700), p.setRefs(nil),
		p.put("HEAD", "ref: "+BranchRef(p.branch)+"\n"), p.put("config", pastConfig),
		p.put("objects/info/alternates", filepath.Join(p.shared, "objects")+"\n"),
		// The clone's submodules and its files from Git LFS.
		os.Symlink(filepath.Join(gitDir, "modules"), filepath.Join(own, "modules")),
		os.Symlink(filepath.Join(p.shared, "lfs"), filepath.Join(own, "lfs")))
	if err != nil {
		return nil, fmt.Errorf("make a repository for the clone's earlier commits: %w", err)
	}
	return p, nil
}

// ask runs git in the clone. With no protocol allowed, a partial clone fetches nothing that it lacks.
func (p *Past) ask(ctx context.Context, args ...string) (string, error) {
	return call{gitDir: p.clone, args: args, env: []string{"GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1"}}.run(ctx)
}

// mainline names the default branch, for commands that compare with it.
func (p *Past) mainline(ctx context.Context) string {
	for _, head := range [][2]string{{"refs/remotes/origin/HEAD", "refs/remotes/origin/"}, {"HEAD", BranchRef("")}} {
		target, _ := p.ask(ctx, "symbolic-ref", "--quiet", head[0])
		if name, ok := strings.CutPrefix(target, head[1]); ok && !strings.HasPrefix(name+"/", "errand/") {
			return name
		}
	}
	return "main"
}

func (p *Past) put(name, content string) error {
	return os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o600)
}

func (p *Past) setRefs(refs refList) error {
	loose := filepath.Join(p.dir, "refs")
	err := errors.Join(os.RemoveAll(loose), os.Mkdir(loose, 0o700), p.put("packed-refs", refs.String()))
	if p.shallow == "" {
		return err
	}
	return errors.Join(err, p.put("shallow", p.shallow))
}

// Folder is the address to fetch from.
func (p *Past) Folder() string { return p.dir }

// Resolve returns the commit that a name has in the clone, or [ErrNoSuchRef].
func (p *Past) Resolve(ctx context.Context, name string) (string, error) {
	id, err := p.ask(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	if _, unknown := errors.AsType[*gitError](err); unknown || err == nil && checkIDs(id) != nil {
		return "", ErrNoSuchRef
	}
	return id, err
}

// Log returns at most so many of the commits that head reaches and that have one parent, the newest first.
func (p *Past) Log(ctx context.Context, head string, most int) ([]string, error) {
	out, err := p.call("rev-list", "--date-order", "--min-parents=1", "--max-parents=1", "--max-count="+strconv.Itoa(most)).naming(head).run(ctx)
	return strings.Fields(out), err
}

// OldestFirst returns commits by their dates, and each after those of them that it builds on.
func (p *Past) OldestFirst(ctx context.Context, commits []string) ([]string, error) {
	out, err := p.call("rev-list", "--date-order", "--reverse", "--stdin").walking(commits, nil).run(ctx)
	wanted := setOf(commits)
	return slices.DeleteFunc(strings.Fields(out), func(id string) bool { return !wanted[id] }), err
}

// Complete reports whether the clone has every file in the history of some commits, as a partial clone does not.
func (p *Past) Complete(ctx context.Context, commits []string) (bool, error) {
	_, err := p.call("rev-list", "--objects", "--quiet", "--stdin").walking(commits, nil).run(ctx)
	if _, lacking := errors.AsType[*gitError](err); lacking {
		return false, nil
	}
	return err == nil, err
}

// Show puts the branch at a commit, and takes away every other ref but the tags in its history.
func (p *Past) Show(ctx context.Context, commit string) error {
	tags, err := p.ask(ctx, "for-each-ref", refFormat, "--merged="+commit, tagRefs)
	if err != nil {
		return err
	}
	return p.setRefs(append(refList{{commit, BranchRef(p.branch)}}, parseRefs(tags)...))
}

// ShowAlone is [Past.Show] with no history and no tag.
func (p *Past) ShowAlone(commit string) error {
	return errors.Join(p.setRefs(refList{{commit, BranchRef(p.branch)}}), p.put("shallow", commit+"\n"))
}
