package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

// maxLocalBytes bounds a local entry, which is copied into every sandbox.
const maxLocalBytes = 64 << 20

// workspaceManifest returns the profile's workspace as the benches take it: with local files read and repositories fetched.
func (r *run) workspaceManifest(ctx context.Context) (bench.Manifest, error) {
	declared := r.profile().Workspace
	manifest := bench.Manifest{Spec: declared.Spec}
	for _, e := range declared.Entries {
		entry := bench.Entry{Path: e.Path, Ephemeral: e.Ephemeral}
		var err error
		switch {
		case e.Repository != "":
			entry.Commit, entry.Folder, err = r.repositoryEntry(ctx, e)
		case e.Local != "":
			if entry.Files, err = readLocal(e.Local); err != nil {
				err = badEntry(e, err.Error())
			}
		case e.Folder:
			entry.Files = []bench.File{{Mode: fs.ModeDir | 0o755}}
		case e.Executable:
			entry.Files = []bench.File{{Mode: 0o755, Content: []byte(e.Content)}}
		default:
			entry.Files = []bench.File{{Mode: 0o644, Content: []byte(e.Content)}}
		}
		if err != nil {
			return manifest, err
		}
		manifest.Entries = append(manifest.Entries, entry)
	}
	return manifest, nil
}

func badEntry(entry job.Entry, why string) error {
	return &job.Stop{Reason: job.BadWorkspace, Items: []string{entry.Path}, Detail: why}
}

// readLocal reads a file, or all of a folder. A link in the folder could lead anywhere, and is refused.
func readLocal(top string) (files []bench.File, err error) {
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
		file := bench.File{Name: filepath.ToSlash(strings.TrimPrefix(name, top)), Mode: info.Mode() | 0o600}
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
func (r *run) repositoryEntry(ctx context.Context, entry job.Entry) (string, func(context.Context) (string, error), error) {
	s, err := r.entrySite(ctx, entry)
	if err != nil {
		return "", nil, err
	}
	commit := r.Job.Mounted[entry.Path]
	if commit == "" || !s.git.Has(commit) {
		if commit, err = s.fetchNamed(ctx, entry.Ref); errors.Is(err, worktree.ErrNoSuchRef) {
			return "", nil, badEntry(entry, "its repository has no branch or tag "+cmp.Or(entry.Ref, "HEAD"))
		} else if err != nil {
			return "", nil, err
		}
		err = r.update(ctx, func(record *job.Record) error { record.Mount(entry.Path, commit); return nil })
		if err != nil {
			return "", nil, err
		}
	}
	var (
		mu      sync.Mutex
		written bool
	)
	folder := filepath.Join(r.scratch, "entry-"+job.NewID())
	return commit, func(ctx context.Context) (_ string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if !written {
			err = s.git.Export(ctx, commit, folder)
			written = err == nil
		}
		return folder, err
	}, nil
}

func (r *run) entrySite(ctx context.Context, entry job.Entry) (*site, error) {
	s := &site{repo: job.Repo{Folder: entry.Repository}}
	key := fmt.Sprintf("local-%x", sha256.Sum256([]byte(s.repo.Folder)))[:22]
	if owner, name, _ := strings.Cut(entry.Repository, "/"); owner != "" {
		if r.GitHub == nil {
			return nil, badEntry(entry, "its repository is on GitHub, which errand run does not reach: name a local clone's folder")
		}
		info, err := r.GitHub.FindRepo(ctx, owner, name)
		if err != nil {
			return nil, err
		}
		s.repo = info.Repo()
		key, s.github = strconv.FormatInt(s.repo.ID, 10), r.GitHub.For(s.repo)
	}
	// What the agent reads can end up in what it publishes.
	if own := r.Thread.Targets[r.Job.Work[0].Target].Repo; s.repo.Private && !own.Private && !own.Local() {
		return nil, badEntry(entry, "its repository is private and this one is public: use a profile without it")
	}
	mirror, err := worktree.OpenMirror(ctx, r.Mirrors, key)
	if err != nil {
		return nil, err
	}
	s.git, err = mirror.NewRepo(ctx, r.scratch)
	return s, err
}

// fetchNamed fetches a branch, or else a tag. With no name, it fetches the default branch.
func (s *site) fetchNamed(ctx context.Context, name string) (string, error) {
	if name == "" {
		return s.fetch(ctx, "HEAD")
	}
	commit, err := s.fetch(ctx, worktree.BranchRef(name))
	if errors.Is(err, worktree.ErrNoSuchRef) {
		return s.fetch(ctx, "refs/tags/"+name)
	}
	return commit, err
}

// workspaceNotes tell the agent what the profile has put into its workspace.
func (s *shift) workspaceNotes() (notes []string) {
	declared := s.profile().Workspace
	note := func(description, format string, args ...any) {
		notes = append(notes, strings.TrimSpace(fmt.Sprintf(format, args...)+" "+description))
	}
	if declared.Spec.MovesRoot() {
		note("", "Commands start in %s, which is the same folder as %s.", declared.Spec.Root, sandbox.Root)
	}
	for _, entry := range declared.Entries {
		if entry.Repository != "" {
			note(entry.Description, "%s is another repository, read-only.", entry.Path)
		} else {
			note(entry.Description, "%s comes from the operator, and is no part of your change.", entry.Path)
		}
	}
	for _, grant := range declared.Spec.Grants {
		if grant.ReadOnly {
			note(declared.Described[grant.GuestPath], "Commands can read %s.", grant.GuestPath)
		} else {
			note(declared.Described[grant.GuestPath], "Your commands can write %s, which the checks do not have.", grant.GuestPath)
		}
	}
	if s.holdsShared {
		note("", "Other jobs use this workspace before and after you, so tools and files in the home folder carry over. "+
			"The checks run without them.")
	}
	return notes
}
