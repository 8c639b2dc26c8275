// Package bare keeps bare repositories with the git program, untouched by the settings of whoever runs it.
package bare

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Zero stands for the missing side of a ref that is created or deleted.
const Zero = "0000000000000000000000000000000000000000"

// settings make git serve as GitHub does, and start nothing in the background.
var settings = [][2]string{
	{"gc.auto", "0"},
	{"maintenance.auto", "false"},
	{"receive.autogc", "false"},
	{"receive.fsckObjects", "true"},
	{"receive.hideRefs", "refs/pull"},
	{"http.receivepack", "true"},
	{"uploadpack.allowFilter", "true"},
	{"uploadpack.allowAnySHA1InWant", "true"},
	{"core.fsync", "none"},
}

// Repo is a bare repository.
type Repo struct {
	Dir string
	env []string
}

// Init makes an empty repository in dir.
func Init(dir, defaultBranch string) (Repo, error) {
	r := Repo{Dir: dir}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return r, err
	}
	_, err := r.git("init", "--bare", "--template=", "--initial-branch="+defaultBranch)
	return r, err
}

func (r Repo) with(env ...string) Repo {
	r.env = slices.Concat(r.env, env)
	return r
}

func (r Repo) environment() []string {
	env := []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)),
	}
	for i, setting := range settings {
		env = append(env,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	return append(env, r.env...)
}

func (r Repo) run(stdin []byte, args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir = r.Dir
	cmd.Env = append(r.environment(), "GIT_DIR="+r.Dir)
	cmd.Stdin = bytes.NewReader(stdin)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

func (r Repo) git(args ...string) (string, error) {
	out, err := r.run(nil, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// saidNo reports whether git answered a question with exit code 1, as opposed to failing.
func saidNo(err error) bool {
	var exit *exec.ExitError
	return errors.As(err, &exit) && exit.ExitCode() == 1
}

// Resolve returns the id of the object of the given kind that a ref or an id leads to, or "".
func (r Repo) Resolve(name, kind string) string {
	if name == "" || strings.ContainsAny(name, "^~:@ ") { // names only, none of git's expressions
		return ""
	}
	id, _ := r.git("rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{"+kind+"}")
	return id
}

// Branch returns the head of a branch, or "".
func (r Repo) Branch(name string) string { return r.Resolve("refs/heads/"+name, "commit") }

// SetHead makes a branch the one that HEAD names.
func (r Repo) SetHead(branch string) error {
	_, err := r.git("symbolic-ref", "HEAD", "refs/heads/"+branch)
	return err
}

// Refs maps the full name of every ref to its object.
func (r Repo) Refs() (map[string]string, error) {
	out, err := r.git("for-each-ref", "--format=%(refname) %(objectname)")
	refs := map[string]string{}
	for pair := range slices.Chunk(strings.Fields(out), 2) {
		refs[pair[0]] = pair[1]
	}
	return refs, err
}

// Update is a change to one ref.
type Update struct{ Ref, Old, New string }

// Apply moves a ref, provided that it is still at u.Old.
func (r Repo) Apply(u Update) error {
	_, err := r.git("update-ref", "--", u.Ref, u.New, u.Old)
	return err
}

// Fetch copies refs and their objects from another repository.
func (r Repo) Fetch(from Repo, refspec string) error {
	_, err := r.git("fetch", "--quiet", "--no-tags", "--", from.Dir, refspec)
	return err
}

// MergeBase returns the best common ancestor of two commits, or "" if they have none.
func (r Repo) MergeBase(a, b string) (string, error) {
	id, err := r.git("merge-base", a, b)
	if saidNo(err) {
		return "", nil
	}
	return id, err
}

// MergeTree returns the tree of a merge of head into base, or "" if they conflict. It needs git 2.38.
func (r Repo) MergeTree(base, head string) (string, error) {
	tree, err := r.git("merge-tree", "--write-tree", base, head)
	if saidNo(err) {
		return "", nil
	}
	return tree, err
}

// Commits lists, oldest first, the commits that head has and base lacks.
func (r Repo) Commits(base, head string) ([]string, error) {
	out, err := r.git("rev-list", "--reverse", head, "--not", base)
	return strings.Fields(out), err
}

// ReadBlob returns the content that an id names.
func (r Repo) ReadBlob(id string) (string, error) {
	return r.run(nil, "cat-file", "blob", "--end-of-options", id)
}

// ReadFile returns a file's content at a ref or commit.
func (r Repo) ReadFile(ref, path string) (string, error) {
	return r.run(nil, "cat-file", "blob", "--end-of-options", ref+":"+path)
}
