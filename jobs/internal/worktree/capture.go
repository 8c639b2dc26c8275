package worktree

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
)

// Capture is a worktree's state at one moment.
type Capture struct {
	Checkpoint
	// Changed is false when the state is that of the last checkpoint. There is then nothing to store.
	Changed bool
	// Pack has all that Commit adds to Start, and so replaces the pack of any earlier checkpoint. It is nil when
	// nothing changed, or when Commit is Start.
	Pack []byte
}

// Capture records the agent's HEAD and every file that is not ignored, without touching its index or its branch.
// Last is the checkpoint that was last restored or stored. The pack is already imported into the Repo on return.
//
// The files of a nested repository are captured as plain files. If the agent's .git is gone or broken, its commits up
// to the last checkpoint are kept and the files are captured all the same. Too large a pack is a [*LimitError].
func (w *Worktree) Capture(ctx context.Context, last Checkpoint) (Capture, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.repo.check(last); err != nil {
		return Capture{}, err
	}
	// The mirror may have taken away what the sandbox was borrowing.
	if w.box.Traits().SharesDisk && w.edition != w.repo.mirror.showing().edition {
		if _, err := w.send(ctx, last.Start, last.Commit); err != nil {
			return Capture{}, err
		}
	}
	now, err := w.collect(ctx, last)
	if err != nil || !now.Changed {
		return now, err
	}
	// Attributes that have just been edited can make files that nobody touched seem changed.
	for range maxRecaptures {
		if again, err := w.pinEdited(ctx, now.Checkpoint); err != nil || !again {
			return now, err
		}
		now, err = w.collect(ctx, last)
		if err != nil {
			return now, err
		}
	}
	return now, nil
}

// maxRecaptures allows one capture for the files that seemed changed, and one for those that rereading all files found.
const maxRecaptures = 2

// collect commits the files and imports their pack.
func (w *Worktree) collect(ctx context.Context, last Checkpoint) (Capture, error) {
	now, err := w.commitFiles(ctx, last)
	if exitedWith(err, exitNoObjects) {
		_, err = w.send(ctx, last.Start, last.Commit)
		if err == nil {
			err = w.sendOverrides(ctx)
		}
		if err == nil {
			err = w.sendLFS(ctx, last.Start, last.Commit)
		}
		if err == nil {
			now, err = w.commitFiles(ctx, last)
		}
	}
	if err != nil {
		return Capture{}, err
	}
	if sameState(now, last) {
		return Capture{Checkpoint: last}, nil
	}
	var pack bytes.Buffer
	if now.Commit != now.Start {
		if err := w.stream(ctx, nil, atMost(&pack, w.options.MaxPackBytes, "packed bytes"), "pack", now.Commit, now.Start); err != nil {
			return Capture{}, err
		}
		if err := w.repo.Import(ctx, bytes.NewReader(pack.Bytes()), w.options.MaxPackBytes); err != nil {
			return Capture{}, err
		}
	}
	if err := w.repo.check(now); err != nil {
		return Capture{}, err
	}
	return Capture{Checkpoint: now, Changed: true, Pack: pack.Bytes()}, nil
}

// commitFiles commits the worktree inside the sandbox. It sets captured, unless the agent's .git could not be read.
func (w *Worktree) commitFiles(ctx context.Context, last Checkpoint) (now Checkpoint, err error) {
	w.captured = nil
	out, err := w.run(ctx, nil, "commit_files", last.Start, last.Head, last.Tree, last.Merging)
	if err != nil {
		return now, err
	}
	fields := strings.Fields(out)
	if len(fields) < 4 || len(fields) > 5 || checkIDs(fields[1:]...) != nil {
		return now, fmt.Errorf("worktree %s: the sandbox answered a capture with %.200q", w.options.Dir, out)
	}
	now = Checkpoint{Start: last.Start, Head: fields[1], Commit: fields[2], Tree: fields[3]}
	if len(fields) == 5 {
		now.Merging = fields[4]
	}
	if fields[0] == "agent" {
		w.captured = &now
	}
	return now, nil
}

// IgnoreLeftovers keeps what set-up did out of later captures. Call it after set-up, with the checkpoint on which that
// ran. Files that it made are ignored until the agent adds them with --force, and its edits to tracked files are left
// out until the agent edits those files further or commits them.
//
// Made, unless it is nil, has the only paths that set-up can have touched.
func (w *Worktree) IgnoreLeftovers(ctx context.Context, at Checkpoint, made []string) error {
	leftovers, err := w.leftovers(ctx, at, made)
	if err != nil {
		return err
	}
	return w.IgnoreByproducts(ctx, at, leftovers...)
}

func (w *Worktree) leftovers(ctx context.Context, at Checkpoint, made []string) ([]string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	args := []string{"leftovers", at.Tree}
	// A file that git has only just written seems edited too, if it was committed against its own attributes.
	if paths := slices.Concat(made, w.written); made != nil && w.written != nil && len(paths) <= maxPathspecs {
		// With no path at all git would look at every file.
		args = append(append(args, ".git"), paths...)
	}
	out, err := w.run(ctx, nil, args...)
	return splitNUL(out), err
}

// IgnoreByproducts keeps what test runners and compilers leave, and any further files, out of later captures.
func (w *Worktree) IgnoreByproducts(ctx context.Context, at Checkpoint, names ...string) error {
	err := w.repo.EachFile(ctx, at.Commit, func(file File) {
		if folder, ok := known.BuildFolders[path.Base(file.Path)]; ok {
			names = append(names, path.Join(path.Dir(file.Path), folder)+"/")
		}
	})
	if err != nil {
		return err
	}
	return w.exclude(ctx, known.Byproducts, names)
}

// Ignore keeps files, given from the worktree's root, out of later captures unless they are tracked.
func (w *Worktree) Ignore(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	return w.exclude(ctx, nil, names)
}

func (w *Worktree) exclude(ctx context.Context, patterns, names []string) error {
	patterns = slices.Clone(patterns)
	for _, name := range names {
		patterns = append(patterns, literalPattern(name))
	}
	_, err := w.runAlone(ctx, terminated(patterns, "\n"), "exclude")
	return err
}

var patternEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

func literalPattern(name string) string { return "/" + patternEscapes.Replace(name) }
