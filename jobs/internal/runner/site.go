package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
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
	if !s.git.Has(work.Start) || !s.git.Has(work.BaseTip) {
		if err := r.refetch(ctx, s, r.Thread.Targets[work.Target]); err != nil {
			return nil, err
		}
	}
	packs := []string{work.Pack}
	if work.Checkpoint != nil {
		packs = []string{work.Checkpoint.Pack, work.Pack}
	}
	for _, key := range packs {
		if key != "" && !s.imported[key] {
			if err := r.importPack(ctx, s, key); err != nil {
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

// refetch fills a mirror that was removed while the job was stopped.
func (r *run) refetch(ctx context.Context, s *site, target job.Target) error {
	refs := []string{"HEAD", worktree.BranchRef(target.Base)}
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
	return persist(ctx, func() (string, error) { return s.git.Mirror().Fetch(ctx, remote, ref) })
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
