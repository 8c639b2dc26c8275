// Package verify is a reviewer's side of a proof: it fetches one, checks it, and can run its commands again. It
// needs no server and no data folder.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/toolstore"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Verifier checks proofs against trusted keys.
type Verifier struct {
	Keys []proof.PublicKey
	// Dir is an empty folder for the code that is fetched, and a replay's logs. The caller removes it.
	Dir string

	repo *worktree.Repo
	// source and refs say where the code of the last proof is.
	source worktree.Remote
	refs   []string
}

func (v *Verifier) open(ctx context.Context) error {
	if v.repo != nil {
		return nil
	}
	mirror, err := worktree.OpenMirror(ctx, filepath.Join(v.Dir, "mirrors"), "subject")
	if err != nil {
		return err
	}
	v.repo, err = mirror.NewRepo(ctx, filepath.Join(v.Dir, "scratch"))
	return err
}

// Folder checks the proof in a folder, offline.
func (v *Verifier) Folder(dir string) (*proof.Statement, error) {
	return proof.Verify(os.DirFS(dir), v.Keys...)
}

// PullRequest checks the proof of a pull request's present head. Token is asked only if the repository is not
// public, and returns "" if there is none.
func (v *Verifier) PullRequest(ctx context.Context, pull github.PullURL, token func(context.Context) (string, error)) (*proof.Statement, error) {
	if err := v.open(ctx); err != nil {
		return nil, err
	}
	remote, mirror := worktree.Remote{URL: pull.GitURL()}, v.repo.Mirror()
	head, err := remote.Head(ctx, worktree.PullRef(pull.Number))
	if errors.Is(err, worktree.ErrAuth) {
		secret, tokenErr := token(ctx)
		if secret == "" {
			return nil, errors.Join(tokenErr, fmt.Errorf("%s/%s is private or does not exist: put a token that can read it in "+
				"GH_TOKEN (for Enterprise Server, GH_ENTERPRISE_TOKEN)", pull.Owner, pull.Name))
		}
		remote.Token = func(context.Context) (string, error) { return secret, nil }
		head, err = remote.Head(ctx, worktree.PullRef(pull.Number))
	}
	if errors.Is(err, worktree.ErrNoSuchRef) {
		return nil, fmt.Errorf("%s/%s has no pull request %d", pull.Owner, pull.Name, pull.Number)
	} else if err != nil {
		return nil, err
	}

	commit, err := mirror.Fetch(ctx, remote, proof.Ref(head))
	if errors.Is(err, worktree.ErrNoSuchRef) {
		return nil, fmt.Errorf("no proof covers the pull request's head, %s: comment `/errand check` there to have one made", head)
	} else if err != nil {
		return nil, err
	}
	files, err := v.repo.FS(commit)
	if err != nil {
		return nil, err
	}
	statement, err := proof.Verify(files, v.Keys...)
	if err != nil {
		return nil, err
	}
	if statement.Head.Commit != head {
		return nil, fmt.Errorf("the proof is about %s, not the pull request's head, %s", statement.Head.Commit, head)
	}
	v.source = remote
	v.refs = []string{worktree.PullRef(pull.Number)}
	return statement, nil
}

// Sandbox is the reviewer's own sandbox.
type Sandbox struct {
	Backend    sandbox.Backend
	Proxy      *egress.Proxy
	Limits     sandbox.Limits
	Toolchains settings.Toolchains
	// Clone is a local repository with the proof's commits. A proof that came from a pull request needs none.
	Clone string
	Log   io.Writer
}

// Replay runs a verified proof's commands again, and returns a line for each that came out otherwise.
func (v *Verifier) Replay(ctx context.Context, statement *proof.Statement, in Sandbox) ([]string, error) {
	if err := v.fetchCode(ctx, statement, in.Clone); err != nil {
		return nil, err
	}
	v.repo.SetOrigin(worktree.Origin{URL: v.source.URL, Branch: statement.Base.Branch, Tip: statement.Base.Commit})
	v.link(statement.Base.Commit)
	workspaces, err := workspace.NewFactory(workspace.Config{
		Backend: in.Backend, Proxy: in.Proxy, Limits: in.Limits, Gates: policy.DefaultCeiling().Gates,
		Redactor: redact.New(), Log: io.Discard, Replayed: statement.Toolchains,
		Toolchains: toolstore.New(toolstore.Config{
			Fetch: in.Toolchains.Fetch, Channel: in.Toolchains.Channel, Dir: filepath.Join(v.Dir, "toolchains"), Server: in.Proxy,
		}),
	})
	if err != nil {
		return nil, err
	}
	differences, err := checks.Replay(ctx, statement, checks.Input{
		Repo: v.repo, Workspaces: workspaces, WorkspaceID: "replay", Scratch: filepath.Join(v.Dir, "logs"), Log: in.Log,
	})
	for _, sentence := range workspaces.Record().Substitutes {
		fmt.Fprintln(cmp.Or(in.Log, io.Discard), plaintext.OneLine(sentence))
	}
	return differences, err
}

func (v *Verifier) fetchCode(ctx context.Context, statement *proof.Statement, clone string) error {
	if err := v.open(ctx); err != nil {
		return err
	}
	if v.refs == nil {
		v.source = worktree.Remote{URL: clone}
		v.refs = []string{"HEAD"}
		if branch := statement.Head.Branch; branch != "" {
			v.refs = append(v.refs, worktree.BranchRef(branch), "refs/remotes/origin/"+branch)
		}
	}
	needed := statement.Head.Commit
	if statement.Reproduction != nil { // whose head is made again from its base
		needed = statement.Base.Commit
		v.refs = append(v.refs, worktree.BranchRef(statement.Base.Branch), "refs/remotes/origin/"+statement.Base.Branch)
	}
	var failures []error
	for _, ref := range v.refs {
		if _, err := v.repo.Mirror().FetchMainline(ctx, v.source, ref); !errors.Is(err, worktree.ErrNoSuchRef) {
			failures = append(failures, err)
		}
		if v.repo.Has(needed) {
			return nil
		}
	}
	return errors.Join(append(failures, fmt.Errorf("%s does not have the commit %s: check it out there, or name a clone "+
		"that has it with --repo", v.source.URL, needed))...)
}
