package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// site is one of the job's repositories, open on the server.
type site struct {
	repo   job.Repo
	github *github.Repo // nil for a local repository
	git    *worktree.Repo
	policy *policy.Policy
	// mainline is the default branch, if it has been asked for, and fetched has the commit that each ref last had.
	mainline string
	fetched  sync.Map
	// imported has the keys of the packs that git holds.
	imported map[string]bool
	// afterStart is work for the background that has been put off. It may be called more than once.
	afterStart func()
}

// openSite returns the repository of one of the thread's targets, with none of the job's work in it yet.
func (r *run) openSite(ctx context.Context, target int) (*site, error) {
	if s := r.sites[target]; s != nil {
		return s, nil
	}
	s := &site{repo: r.Thread.Targets[target].Repo, imported: map[string]bool{}, afterStart: func() {}}
	if !s.repo.Local() {
		s.github = r.GitHub.For(s.repo)
	}
	mirror, err := worktree.OpenMirror(ctx, r.Mirrors, repoKey(s.repo))
	if err != nil {
		return nil, err
	}
	if s.git, err = mirror.NewRepo(ctx, r.scratch); err != nil {
		return nil, err
	}
	r.sites[target] = s
	return s, nil
}

// repoKey is a repository's identity, which unlike its name never passes to another.
func repoKey(repo job.Repo) string {
	if repo.Local() {
		return fmt.Sprintf("local-%x", sha256.Sum256([]byte(repo.Folder)))[:22]
	}
	return strconv.FormatInt(repo.ID, 10)
}

// site returns the repository of some work, with its policy and every commit that the work names.
func (r *run) site(ctx context.Context, work job.Work) (*site, error) {
	s, err := r.openSite(ctx, work.Target)
	if err != nil {
		return nil, err
	}
	if s.policy == nil {
		if err := blob.ReadJSON(ctx, r.Blobs, work.Policy, &s.policy); err != nil {
			return nil, err
		}
		r.confine(s.policy)
	}
	if err := r.regain(ctx, s, work); err != nil {
		return nil, err
	}
	s.git.SetOrigin(worktree.Origin{URL: s.address(), Branch: cmp.Or(work.PullBase, r.Thread.Targets[work.Target].Base), Tip: work.BaseTip})
	packs := []string{work.Pack}
	if work.Checkpoint != nil {
		packs = []string{work.Checkpoint.Pack, work.Pack}
	}
	for _, key := range packs {
		if key != "" && !s.imported[key] {
			if err := r.importPack(ctx, s, key); errors.Is(err, worktree.ErrBadPack) && !s.git.Has(work.BaseTip) {
				return nil, errHistoryGone
			} else if err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (r *run) importPack(ctx context.Context, s *site, key string) error {
	pack, err := r.Blobs.Open(ctx, key)
	if err != nil {
		return err
	}
	defer pack.Close()
	if err := s.git.Import(ctx, pack, r.packBytes()); err != nil {
		return fmt.Errorf("read back %s: %w", key, err)
	}
	s.imported[key] = true
	return nil
}

// packBytes bounds a pack, which may also hold files that the change made and then removed.
func (r *Runner) packBytes() int64 { return max(2*r.Limits.ChangeBytes, 100<<20) }

var errHistoryGone = &job.Stop{Reason: job.GitFailed, Detail: "Neither the repository nor the server's mirror still has " +
	"the commit on which the work was built. It was probably force-pushed away."}

// regain sees that the commits which some work builds on are there, in a mirror that was removed or found damaged
// while the job was stopped, or that is another server's.
func (r *run) regain(ctx context.Context, s *site, work job.Work) error {
	needed := []string{work.Start, work.BaseTip, work.PolicyCommit, work.RemoteHead}
	if !slices.ContainsFunc(needed, s.lacks) {
		return nil
	}
	if err := r.refetch(ctx, s, r.Thread.Targets[work.Target]); err != nil {
		return err
	}
	remote, err := s.remote(ctx, github.Read)
	if err != nil {
		return err
	}
	for _, commit := range needed {
		if !s.lacks(commit) {
			continue
		}
		if err := s.git.Mirror().FetchCommit(ctx, remote, commit); err != nil {
			r.logf("no branch has %.12s any longer: %v", commit, err)
		}
	}
	if s.lacks(work.Start) {
		return cmp.Or(ctx.Err(), error(errHistoryGone))
	}
	return nil
}

func (s *site) lacks(commit string) bool { return commit != "" && !s.git.Has(commit) }

// refetch fetches every ref that the job's commits may have come from.
func (r *run) refetch(ctx context.Context, s *site, target job.Target) error {
	mainline, err := r.mainline(ctx, s)
	if err != nil {
		return err
	}
	s.mainline = mainline
	refs := []string{worktree.BranchRef(mainline)}
	if target.Base != "" && target.Base != mainline {
		refs = append(refs, worktree.BranchRef(target.Base))
	}
	if target.Branch != "" {
		refs = append(refs, worktree.BranchRef(target.Branch))
	}
	if r.Job.Place.Pull && r.Job.Place.Repo.ID == s.repo.ID {
		refs = append(refs, worktree.PullRef(r.Job.Place.Number))
	}
	for _, ref := range refs {
		if _, err := s.fetch(ctx, ref); err != nil && !errors.Is(err, worktree.ErrNoSuchRef) {
			return err
		}
	}
	return nil
}

// remote returns the way to the repository. Its token is new, so a job of any length can still push.
func (s *site) remote(ctx context.Context, access github.Access) (worktree.Remote, error) {
	if s.github == nil {
		return worktree.Remote{URL: s.repo.Folder}, nil
	}
	token, err := s.github.GitToken(ctx, access)
	if err != nil {
		return worktree.Remote{}, err
	}
	return worktree.Remote{URL: s.github.GitURL(), Token: func(context.Context) (string, error) { return token, nil }}, nil
}

func (s *site) fetch(ctx context.Context, ref string) (string, error) {
	remote, err := s.remote(ctx, github.Read)
	if err != nil {
		return "", err
	}
	mirror := s.git.Mirror()
	fetch := mirror.Fetch
	if branch, ok := strings.CutPrefix(ref, worktree.BranchRef("")); ok && branch == s.mainline {
		fetch = mirror.FetchMainline
	} else if ok && !strings.HasPrefix(branch, "errand/") {
		fetch = mirror.FetchWithTags // it is a base
	}
	commit, err := persist(ctx, func() (string, error) { return fetch(ctx, remote, ref) })
	if err == nil {
		s.fetched.Store(ref, commit)
	}
	return commit, err
}

// address is what a clone of the repository would have as its origin.
func (s *site) address() string {
	if s.github == nil {
		return s.repo.Folder
	}
	return s.github.GitURL()
}

// fetchIfThere is fetch, with "" for a branch that does not exist.
func (s *site) fetchIfThere(ctx context.Context, branch string) (string, error) {
	head, err := s.fetch(ctx, worktree.BranchRef(branch))
	if errors.Is(err, worktree.ErrNoSuchRef) {
		return "", nil
	}
	return head, err
}

// checkpoint returns the state in which the agent last left some work.
func (s *site) checkpoint(work job.Work) (worktree.Checkpoint, error) {
	c := work.Checkpoint
	if c == nil {
		return s.git.At(work.Start)
	}
	return worktree.Checkpoint{Start: c.Start, Head: c.Head, Merging: c.Merging, Commit: c.Commit, Tree: c.Tree}, nil
}

// signature is the author of Errand's commits.
func (r *run) signature(ctx context.Context) worktree.Signature {
	by := worktree.Signature{Name: "Errand", Email: "errand@errand.invalid", When: time.Now()}
	if !r.Job.Place.Repo.Local() {
		if identity, err := r.GitHub.Identity(ctx); err == nil {
			by.Name, by.Email = identity.BotLogin, identity.BotLogin+"@users.noreply.github.com"
		}
	}
	return by
}

// authorise fails unless the job's requester can write to the repository now.
func (r *run) authorise(ctx context.Context, s *site) error {
	if r.Job.Requester == job.Operator {
		return nil
	}
	can, err := s.github.CanWrite(ctx, r.Job.Requester)
	if err == nil && !can {
		return &job.Stop{Reason: job.NoAuthority, Items: []string{s.repo.String()}}
	}
	return err
}
