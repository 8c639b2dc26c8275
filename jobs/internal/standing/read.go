package standing

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// maxLinks is how many symbolic links are followed to a file of settings.
const maxLinks = 4

// Reader reads automations from GitHub into the store. It needs no clone, and while a default branch stays where it is,
// no quota.
type Reader struct {
	Store  *store.Store
	GitHub *github.App
}

// Refresh returns a repository's automations as they are now. One that is out of reach has none.
func (r Reader) Refresh(ctx context.Context, repo job.Repo) (job.Standing, error) {
	info, err := r.GitHub.For(repo).Info(ctx)
	if github.IsSurelyGone(err) || errors.Is(err, github.ErrUninstalled) {
		return job.Standing{}, r.drop(ctx, repo)
	} else if err != nil {
		return job.Standing{}, err
	}
	known, err := r.Store.Standing(ctx, info.ID)
	if err != nil {
		return known, err
	}
	return r.read(ctx, info, known)
}

// Survey is [Reader.Refresh] for a repository that has just been listed. It asks nothing unless there has been a push.
func (r Reader) Survey(ctx context.Context, info github.RepoInfo) (job.Standing, error) {
	known, err := r.Store.Standing(ctx, info.ID)
	if err != nil || known.Repo == info.Repo() && known.Branch == branchOf(info) && known.PushedAt.Equal(info.PushedAt) {
		return known, err
	}
	return r.read(ctx, info, known)
}

// Prune looks again at the repositories that a complete listing lacks.
func (r Reader) Prune(ctx context.Context, listed map[int64]bool) error {
	ids, err := r.Store.StandingRepos(ctx)
	for _, id := range slices.DeleteFunc(ids, func(id int64) bool { return listed[id] }) {
		known, readErr := r.Store.Standing(ctx, id)
		if known.Repo.ID != 0 {
			_, readErr = r.Refresh(ctx, known.Repo)
		}
		err = errors.Join(err, readErr)
	}
	return err
}

// branchOf is the branch that defines a repository's automations. An archived one has none.
func branchOf(info github.RepoInfo) string {
	if info.Archived {
		return ""
	}
	return info.DefaultBranch
}

func (r Reader) read(ctx context.Context, info github.RepoInfo, known job.Standing) (_ job.Standing, err error) {
	client := r.GitHub.Repo(info.RepoRef)
	found := job.Mainline{Branch: branchOf(info), PushedAt: info.SettledPush()}
	if found.Branch != "" {
		found.Commit, err = client.BranchHead(ctx, found.Branch)
	}
	switch {
	case err != nil, found.Commit == "":
	case found.Commit == known.Commit && known.Repo == info.Repo():
		if found.Branch == known.Branch && found.PushedAt.Equal(known.PushedAt) {
			return known, nil
		}
		found.Own = known.Own
		found.Shared = known.Shared
	default:
		found.Own, err = settingsFile(ctx, client, found.Commit, policy.FileNames(), known.Own)
		if err == nil && info.Repo().IsOrganisations() {
			found.Shared, err = settingsFile(ctx, client, found.Commit, policy.SharedFileNames(), known.Shared)
		}
	}
	if err != nil {
		return known, err
	}
	return r.keep(ctx, info, known, found)
}

// keep stores what was found, unless another reading has been stored meanwhile. Either may be the newer, so it then reads again.
func (r Reader) keep(ctx context.Context, info github.RepoInfo, known job.Standing, found job.Mainline) (standing job.Standing, err error) {
	overtaken := false
	err = r.Store.Do(ctx, func(tx *store.Tx) (err error) {
		standing, err = tx.Standing(info.Repo())
		overtaken = standing.Commit != known.Commit && standing.Commit != found.Commit
		if err != nil || overtaken {
			return err
		}
		before := standing
		standing.Repo = info.Repo()
		standing.Mainline = found
		organisation, err := tx.SharedBy(info.Owner)
		if err != nil {
			return err
		}
		if err := define(tx, &standing, organisation); err != nil {
			return err
		}
		if before.Shared.ID == found.Shared.ID && (found.Shared.ID == "" || before.Repo == standing.Repo) {
			return nil
		}
		return handDown(tx, before.Repo.Owner, info.Owner)
	})
	if err == nil && overtaken {
		return r.read(ctx, info, standing)
	}
	return standing, err
}

// handDown gives the repositories of some owners their organisation's automations as they now are.
func handDown(tx *store.Tx, owners ...string) error {
	for _, owner := range slices.Compact(owners) {
		organisation, err := tx.SharedBy(owner)
		if err != nil {
			return err
		}
		all, err := tx.StandingOf(owner)
		if err != nil {
			return err
		}
		for _, standing := range all {
			if err := define(tx, &standing, organisation); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r Reader) drop(ctx context.Context, repo job.Repo) error {
	return r.Store.Do(ctx, func(tx *store.Tx) error {
		standing, err := tx.Standing(repo)
		if err == nil {
			err = tx.DropStanding(repo.ID)
		}
		if err != nil || standing.Shared.Name == "" {
			return err
		}
		return handDown(tx, standing.Repo.Owner)
	})
}

// settingsFile returns the first of some files of one folder that a commit has. Its content is fetched only if it is not known.
func settingsFile(ctx context.Context, client *github.Repo, commit string, names []string, known job.SettingsFile) (job.SettingsFile, error) {
	var name string
	for range maxLinks {
		folder, _ := path.Split(names[0])
		files, err := client.Folder(ctx, commit, strings.TrimSuffix(folder, "/"))
		i := slices.IndexFunc(files, func(file github.File) bool { return slices.Contains(names, folder+file.Name) })
		if i < 0 {
			return job.SettingsFile{}, err
		}
		if name == "" {
			name = folder + files[i].Name
		}
		if known.Name == name && known.ID == files[i].SHA {
			return known, nil
		}
		content, err := client.ReadFile(ctx, files[i])
		if err != nil || files[i].Mode != github.ModeSymlink {
			// One byte too many is enough for it to be refused.
			return job.SettingsFile{Name: name, ID: files[i].SHA, Content: content[:min(len(content), policy.MaxFileSize+1)]}, err
		}
		names = []string{path.Join(folder, string(content))}
	}
	return job.SettingsFile{}, nil
}
