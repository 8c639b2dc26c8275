package worktree

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

//go:embed worktree.sh
var script string

// exitNoObjects is the script's status when commits that it was given are gone.
const exitNoObjects = 70

// maxListing bounds what a sandbox may answer, other than a pack.
const maxListing = 64 << 20

// Sandbox is the part of a sandbox that a Worktree uses.
type Sandbox interface {
	Run(context.Context, sandbox.Command) (sandbox.Result, error)
	Traits() sandbox.Traits
}

// UnnamedBranch is the branch of a worktree that is given no other, as a check's is.
const UnnamedBranch = "errand/work"

// Options describe a worktree.
type Options struct {
	// Dir is the folder in the sandbox. The default is [sandbox.Root]; see also [OtherDir].
	Dir string
	// Branch is the short name of the branch. The default is [UnnamedBranch].
	Branch string
	// Name and Email are the identity with which the agent commits.
	Name, Email string
	// Base is the commit that origin/BASE names. The default is the [Origin]'s tip.
	Base string
	// MaxPackBytes bounds a capture. The default is 100 MB.
	MaxPackBytes int64
	// Spare is set if the folder holds one, and nothing else.
	Spare *Spare
}

// OtherDir returns the folder for a further repository of a job.
func OtherDir(name string) string { return path.Join(sandbox.Home, "repos", name) }

// Share returns what a sandbox whose backend shares a disk must be opened with to hold worktrees of this repository.
func (m *Mirror) Share() sandbox.Share {
	return sandbox.Share{HostPath: filepath.Join(m.shownDir(), "objects"), GuestPath: "/mirrors/" + filepath.Base(m.dir)}
}

// Worktree is a plain checkout in a sandbox, with a private .git. It is safe for concurrent use.
type Worktree struct {
	repo    *Repo
	box     Sandbox
	options Options
	state   string

	mu sync.Mutex
	// sent are commits that the sandbox probably has, so that later packs can be small.
	sent []string
	// given is what the last restore took from the mirror, and edition is the mirror's at the last send.
	given   showing
	edition string
	// overrides has attributes by path, and overridden is the digest of those that the sandbox has: see attributes.go.
	overrides  map[string]string
	overridden string
	// written, unless it is nil, has the only paths that the last restore wrote.
	written []string
	// captured is what the last look at the worktree found, if its .git was intact.
	captured *Checkpoint
}

// Worktree names a worktree in a sandbox. [Worktree.Restore] makes it.
func (r *Repo) Worktree(box Sandbox, options Options) (*Worktree, error) {
	options.Dir = path.Clean(cmp.Or(options.Dir, sandbox.Root))
	options.Branch = cmp.Or(options.Branch, UnnamedBranch)
	options.Name = cmp.Or(options.Name, "Errand")
	options.Email = cmp.Or(options.Email, "errand@localhost")
	options.MaxPackBytes = cmp.Or(options.MaxPackBytes, 100_000_000)
	if options.Dir != sandbox.Root && path.Dir(options.Dir) != OtherDir("") {
		return nil, fmt.Errorf("a worktree belongs at %s or in %s, not at %q", sandbox.Root, OtherDir(""), options.Dir)
	}
	if err := checkRef(BranchRef(options.Branch)); err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(options.Dir))
	return &Worktree{repo: r, box: box, options: options, state: fmt.Sprintf("%s/.errand/git/%x", sandbox.Home, sum[:8])}, nil
}

// Dir returns the worktree's folder in the sandbox.
func (w *Worktree) Dir() string { return w.options.Dir }

// Restore brings the worktree, whether intact, empty or half made, to a checkpoint whose objects the Repo has.
// Ignored files stay, and what the checkpoint had uncommitted comes back staged. If the worktree is there already,
// nothing changes and restored is false. It clears git's lock files, so no git of the agent's may be running.
func (w *Worktree) Restore(ctx context.Context, to Checkpoint) (restored bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.restore(ctx, to)
}

// restore does the work of Restore. Also names further commits whose files are about to be written, as by a merge.
func (w *Worktree) restore(ctx context.Context, to Checkpoint, also ...string) (bool, error) {
	if err := w.repo.check(to); err != nil {
		return false, err
	}
	w.given = w.repo.mirror.showing()
	state, err := w.send(ctx, to.Start, to.Commit)
	if err != nil {
		return false, err
	}
	if err := w.keepBytes(ctx, to, also...); err != nil {
		return false, err
	}
	if err := w.sendLFS(ctx, append([]string{to.Start, to.Commit}, also...)...); err != nil {
		return false, err
	}
	restored, err := w.checkOut(ctx, to, state)
	if err != nil {
		return false, err
	}
	links, err := w.repo.linked(ctx, to.Commit)
	if err != nil {
		return false, err
	}
	return restored, w.fillModules(ctx, links.modules)
}

// checkOut writes a checkpoint's files, unless the sandbox's state shows them to be there.
func (w *Worktree) checkOut(ctx context.Context, to Checkpoint, state []string) (restored bool, err error) {
	if slices.Contains(state, "ready") && (slices.Contains(state, cleanMark(to)) || w.isAt(ctx, to)) {
		return false, w.runWithRefs(ctx, "reopen")
	}
	if spare := w.options.Spare; spare != nil {
		w.options.Spare = nil
		err = w.restoreSpare(ctx, spare, to)
	} else {
		w.written = nil
		err = w.runWithRefs(ctx, "restore", w.restoreArguments(to)...)
	}
	return err == nil, err
}

// isAt reports whether the worktree is at a checkpoint, by looking at every file. One too damaged to capture is not.
func (w *Worktree) isAt(ctx context.Context, c Checkpoint) bool {
	now, err := w.commitFiles(ctx, c)
	return err == nil && w.captured != nil && sameState(now, c)
}

// MarkClean spares the next Restore a look at every file. Call it just before the sandbox closes, and only straight after a
// capture. It does nothing if that found the agent's .git broken.
func (w *Worktree) MarkClean(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.captured == nil {
		return nil
	}
	_, err := w.run(ctx, nil, "mark_clean", cleanMark(*w.captured))
	return err
}

func cleanMark(c Checkpoint) string { return "clean:" + c.Head + ":" + c.Merging + ":" + c.Tree }

func (w *Worktree) restoreArguments(to Checkpoint) []string {
	return []string{w.options.Branch, quoted(w.options.Name), quoted(w.options.Email), to.Head, to.Tree, to.Merging}
}

var configEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quoted(value string) string { return `"` + configEscapes.Replace(value) + `"` }

// StartMerge restores a checkpoint and merges another commit into it without committing, and returns the paths in
// conflict. Uncommitted work is committed first. Later captures have both parents, unless the agent abandons the merge.
func (w *Worktree) StartMerge(ctx context.Context, from Checkpoint, other string) (conflicts []string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	base, err := w.repo.MergeBase(ctx, from.Commit, other)
	if err != nil {
		return nil, err
	}
	from.Head = from.Commit
	from.Merging = ""
	if _, err := w.restore(ctx, from, other); err != nil {
		return nil, err
	}
	if _, err := w.send(ctx, from.Commit, other); err != nil {
		return nil, err
	}
	out, err := w.run(ctx, nil, "merge", other)
	if err == nil {
		err = w.followMerge(ctx, base, other)
	}
	for _, entry := range splitNUL(out) {
		_, name, _ := strings.Cut(entry, "\t")
		conflicts = append(conflicts, name)
	}
	return slices.Compact(conflicts), err
}

// runAlone is run for a caller that does not hold mu.
func (w *Worktree) runAlone(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.run(ctx, stdin, args...)
}

// run runs an operation of worktree.sh in the sandbox, and returns its output.
func (w *Worktree) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	var out bytes.Buffer
	err := w.stream(ctx, stdin, atMost(&out, maxListing, "bytes in a listing of files"), args...)
	return out.String(), err
}

func (w *Worktree) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	stderr := capped.Tail{Max: stderrBytes}
	result, err := w.box.Run(ctx, sandbox.Command{
		Args:  append([]string{"sh", "-c", script, "errand", w.options.Dir, w.state}, args...),
		Env:   w.environment(),
		Stdin: stdin, Stdout: stdout, Stderr: &stderr,
		Timeout: gitTimeout,
	})
	switch {
	case err != nil:
	case result.TimedOut:
		err = fmt.Errorf("git took over %s", gitTimeout)
	case result.Limit != "":
		err = &sandbox.Error{Code: sandbox.CodeLimit, Op: "git", Limit: result.Limit,
			Err: fmt.Errorf("the sandbox reached its %s limit", result.Limit)}
	case result.ExitCode != 0:
		err = &gitError{command: "in the sandbox", code: result.ExitCode, stderr: stderr.String()}
	}
	if err != nil {
		return fmt.Errorf("worktree %s: %s: %w", w.options.Dir, args[0], err)
	}
	return nil
}

func (w *Worktree) environment() []string {
	mirror := ""
	if w.box.Traits().SharesDisk {
		mirror = w.repo.mirror.Share().GuestPath
	}
	// The fixed date makes the same state give the same commit.
	env := append(Signature{Name: w.options.Name, Email: w.options.Email}.environment(), "ERRAND_MIRROR="+mirror)
	return slices.Concat(env, w.originEnvironment(), isolated, settingsEnvironment([]setting{
		{"core.hooksPath", os.DevNull},
		{"core.fsmonitor", ""},
		{"core.safecrlf", "false"},
		{"core.excludesFile", w.state + "/tmp/exclude"},
		{"gc.auto", "0"},
	}))
}

// atMost fails, and so stops the command that writes to it, rather than take w past maxBytes.
func atMost(w io.Writer, maxBytes int64, limit string) io.Writer {
	return capped.Writer(w, maxBytes, &LimitError{Limit: limit, Max: maxBytes})
}
