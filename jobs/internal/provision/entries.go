package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/settings"
)

// maxLocalBytes bounds a local entry, which is copied into every sandbox.
const maxLocalBytes = 64 << 20

// workspaceSpec returns what the profile declares of its workspaces, with local files read and repositories fetched.
func (s *Sandboxes) workspaceSpec(ctx context.Context) (workspace.Declaration, error) {
	declared := s.run.Profile().Workspace
	declaration := workspace.Declaration{Spec: declared.Spec}
	for _, work := range s.run.Job.Work {
		repo, err := s.run.RepoOf(ctx, work)
		if err != nil {
			return declaration, err
		}
		linked, err := repo.Git.Linked(ctx, work.BaseTip)
		if err != nil {
			return declaration, err
		}
		declaration.Gaps = append(declaration.Gaps, slices.Concat(linked.Empty, linked.Pointers)...)
	}
	for _, e := range declared.Entries {
		entry := workspace.Entry{Path: e.Path, Ephemeral: e.Ephemeral}
		var err error
		switch {
		case e.Repository != "":
			entry.Commit, entry.Folder, err = s.repositoryEntry(ctx, e)
		case e.Local != "":
			if entry.Files, err = readLocal(e.Local); err != nil {
				err = badEntry(e, err.Error())
			}
		case e.Folder:
			entry.Files = []workspace.File{{Mode: fs.ModeDir | 0o755}}
		case e.Executable:
			entry.Files = []workspace.File{{Mode: 0o755, Content: []byte(*e.Content)}}
		default:
			entry.Files = []workspace.File{{Mode: 0o644, Content: []byte(*e.Content)}}
		}
		if err != nil {
			return declaration, err
		}
		declaration.Entries = append(declaration.Entries, entry)
	}
	return declaration, nil
}

func badEntry(entry settings.Entry, why string) error {
	return &job.Stop{Reason: job.BadWorkspace, Items: []string{entry.Path}, Detail: why}
}

// readLocal reads a file, or all of a folder. A link in the folder could lead anywhere, and is refused.
func readLocal(top string) (files []workspace.File, err error) {
	if top, err = filepath.EvalSymlinks(top); err != nil {
		return nil, err
	}
	var size int64
	err = filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file := workspace.File{Name: filepath.ToSlash(strings.TrimPrefix(name, top)), Mode: info.Mode() | 0o600}
		switch size += info.Size(); {
		case size > maxLocalBytes:
			return fmt.Errorf("it is over %d MiB, too much to copy: grant the path instead", maxLocalBytes>>20)
		case info.Mode().IsRegular():
			file.Content, err = os.ReadFile(name)
		case !info.IsDir():
			return fmt.Errorf("%s in it is neither a file nor a folder: remove that, or grant the path instead", entry.Name())
		}
		files = append(files, file)
		return err
	})
	return files, err
}

// repositoryEntry pins a repository to one commit for the job. Its files are written out when a sandbox first starts.
func (s *Sandboxes) repositoryEntry(ctx context.Context, entry settings.Entry) (string, func(context.Context) (string, error), error) {
	repo, err := s.openEntry(ctx, entry)
	if err != nil {
		return "", nil, err
	}
	commit := s.run.Job.Mounted[entry.Path]
	if commit == "" || !repo.Git.Has(commit) {
		if commit, err = repo.FetchNamed(ctx, entry.Ref); errors.Is(err, worktree.ErrNoSuchRef) {
			return "", nil, badEntry(entry, "its repository has no branch or tag "+cmp.Or(entry.Ref, "HEAD"))
		} else if err != nil {
			return "", nil, err
		}
		err = s.run.Save(ctx, func(record *job.Record) { record.Mount(entry.Path, commit) })
		if err != nil {
			return "", nil, err
		}
	}
	var (
		mu      sync.Mutex
		written bool
	)
	folder := filepath.Join(s.run.Scratch, "entry-"+job.NewID())
	return commit, func(ctx context.Context) (_ string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if !written {
			err = repo.Git.Export(ctx, commit, folder)
			written = err == nil
		}
		return folder, err
	}, nil
}

// openEntry opens the repository that an entry shows.
func (s *Sandboxes) openEntry(ctx context.Context, entry settings.Entry) (*clone.Repo, error) {
	r := s.run
	repo := job.Repo{Folder: entry.Repository}
	if owner, name, _ := strings.Cut(entry.Repository, "/"); owner != "" {
		found, err := r.Forges.Find(ctx, owner, name)
		if errors.Is(err, forge.ErrNoGitHub) {
			return nil, badEntry(entry, "its repository is on GitHub, which errand run does not reach: name a local clone's folder")
		} else if err != nil {
			return nil, err
		}
		repo = found
	}
	// What the agent reads can end up in what it publishes.
	if repo.Private && r.Thread.Targets[r.Job.Work[0].Target].Repo.Public() {
		return nil, badEntry(entry, "its repository is private and this one is public: use a profile without it")
	}
	return r.Clone(ctx, repo)
}
