package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

// unfinished exists in a new workspace until its first start has succeeded.
const unfinished = stateDir + "/unfinished"

// scriptTimeout bounds Errand's own work in a sandbox, of which the longest is to pack or unpack a set-up.
const scriptTimeout = 10 * time.Minute

// beingStarted is the key under which a context names the bench whose start it belongs to.
type beingStarted struct{}

// Start starts the bench's sandbox and makes it ready, unless that has been done. It fails with a [*StartError].
func (b *Bench) Start(ctx context.Context) error {
	if b.Started() || ctx.Value(beingStarted{}) == b {
		return nil
	}
	b.starting.Lock()
	defer b.starting.Unlock()
	if b.Started() {
		return nil
	}
	if b.lifetime.Err() != nil {
		return &sandbox.Error{Code: sandbox.CodeClosed, Op: "start"}
	}
	ctx, cancel := context.WithCancel(context.WithValue(ctx, beingStarted{}, b))
	defer cancel()
	defer context.AfterFunc(b.lifetime, cancel)()

	spare, restock := b.borrowSpare(ctx)
	defer restock()
	err := b.openSandbox(ctx, spare)
	if err == nil {
		err = b.prepare(ctx, spare != nil)
	}
	if err != nil {
		return &StartError{errors.Join(err, b.closeSandbox())}
	}
	b.started.Store(true)
	return nil
}

// Started reports whether the bench's sandbox has been started.
func (b *Bench) Started() bool { return b.started.Load() }

// IsNew reports, of a bench that is starting or has started, whether nobody had worked in its workspace.
func (b *Bench) IsNew() bool { return b.blank }

// attached reports whether the workspace is the operator's own.
func (b *Bench) attached() bool { return b.forAgent && !b.factory.config.Gates.AllowCreate }

// openSandbox starts a sandbox, and sees that it has what any worktree needs and that its egress holds.
func (b *Bench) openSandbox(ctx context.Context, spare *worktree.Spare) error {
	f := b.factory
	request, err := f.config.Manifest.spec(ctx, b.forAgent)
	if err != nil {
		return err
	}
	request.Workspace, request.MustExist, request.Limits = b.workspace, b.attached(), f.config.Limits
	for _, c := range b.checkouts {
		if share := c.source.Repo.Share(); f.config.Backend.Traits().SharesDisk && !slices.Contains(request.Shares, share) {
			request.Shares = append(request.Shares, share)
		}
	}
	if b.box, err = sandbox.Open(ctx, f.config.Backend, request); sandbox.IsCode(err, sandbox.CodeNoWorkspace) {
		return fmt.Errorf("%w: %s", ErrNoWorkspace, b.workspace)
	} else if err != nil {
		return err
	}
	f.note(func(r *Record) { r.Held = b.box.Held() })

	for _, c := range b.checkouts {
		c.tree, err = c.source.Repo.Worktree(b.box, worktree.Options{
			Dir: c.dir, Branch: c.source.Branch, Name: f.config.GitName, Email: f.config.GitEmail, MaxPackBytes: f.config.MaxPackBytes,
			Spare: spare, Base: c.judgedAgainst(),
		})
		spare = nil // it is the first checkout's
		if err != nil {
			return err
		}
	}
	for _, program := range []string{"sh", "git"} {
		if _, err := b.box.LookPath(ctx, program); sandbox.IsCode(err, sandbox.CodeNoProgram) {
			return &MissingToolError{Program: program, For: "the worktree"}
		} else if err != nil {
			return err
		}
	}
	return b.verifyEgress(ctx)
}

func (b *Bench) prepare(ctx context.Context, lent bool) error {
	if err := b.noteBlank(ctx); err != nil {
		return err
	}
	if err := b.dropStrandedSpare(ctx, lent); err != nil {
		return err
	}
	_, missing := b.box.Stat(ctx, sandbox.Root+"/.git")
	b.emptied = missing != nil
	for _, c := range b.checkouts {
		if err := c.prepare(ctx); err != nil {
			return err
		}
	}
	if b.blank && b.forAgent {
		if err := b.box.Remove(ctx, unfinished); err != nil {
			return err
		}
	}
	if b.onStart != nil {
		if err := b.onStart(ctx, b); err != nil {
			return err
		}
	}
	return b.serve(ctx)
}

// serve starts the services, which last as long as the sandbox.
func (b *Bench) serve(ctx context.Context) error {
	var lifetime context.Context
	lifetime, b.stopServices = context.WithCancel(context.WithoutCancel(b.lifetime))
	for _, c := range b.checkouts {
		if err := c.startServices(ctx, lifetime); err != nil {
			return err
		}
	}
	return nil
}

// noteBlank finds out whether anyone has worked in the workspace. One whose first start was cut short is emptied, as
// half of a cache is worse than none.
func (b *Bench) noteBlank(ctx context.Context) error {
	b.blank = !b.forAgent
	if b.blank || b.attached() {
		return nil
	}
	exists := map[string]bool{}
	for _, name := range []string{unfinished, stateDir, sandbox.Root + "/.git"} {
		_, err := b.box.Stat(ctx, name)
		if isFatal(err) {
			return err
		}
		exists[name] = err == nil
	}
	switch {
	case exists[unfinished]:
		b.blank = true
		return b.empty(ctx)
	case exists[stateDir], exists[sandbox.Root+"/.git"]:
		return nil
	}
	b.blank = true
	return b.box.WriteFile(ctx, unfinished, nil)
}

// emptyFolders removes all that it can. What is mounted read-only stays.
const emptyFolders = `for dir; do
	chmod -R u+rwX "$dir"
	find "$dir" -mindepth 1 -maxdepth 1 ! -name .errand -exec rm -rf {} +
done 2>/dev/null
exit 0`

// empty takes a workspace in which nobody has worked back to nothing.
func (b *Bench) empty(ctx context.Context) error {
	_, err := b.script(ctx, sandbox.Command{}, emptyFolders, sandbox.Root, sandbox.Home, stateDir+"/git", stateDir+"/set-up")
	return err
}

func (b *Bench) closeSandbox() (err error) {
	if b.box != nil {
		err = b.box.Close()
	}
	if b.stopServices != nil {
		b.stopServices()
	}
	b.services.Wait()
	return err
}

// maxScriptOutput holds the names of some hundred thousand files.
const maxScriptOutput = 32 << 20

// script runs a script of Errand's own, with no egress. It returns the output, unless the command has a Stdout.
func (b *Bench) script(ctx context.Context, command sandbox.Command, script string, args ...string) (string, error) {
	var out bytes.Buffer
	if command.Stdout == nil {
		command.Stdout = atMost(&out, maxScriptOutput)
	}
	complaints := newOutput(io.Discard, 4<<10)
	command.Args = append([]string{"sh", "-c", script, "errand"}, args...)
	command.Stderr, command.Timeout = complaints, scriptTimeout
	result, err := b.box.Run(ctx, command)
	if err == nil && result.Limit != "" {
		return "", &sandbox.Error{Code: sandbox.CodeLimit, Op: "prepare", Limit: result.Limit}
	} else if err == nil && result.ExitCode != 0 {
		return "", fmt.Errorf("exit code %d: %s", result.ExitCode, lastLines(complaints.bytes()))
	}
	return out.String(), err
}

// atMost fails a write that would take w past maxBytes.
func atMost(w io.Writer, maxBytes int64) io.Writer {
	return capped.Writer(w, maxBytes, fmt.Errorf("it is over the limit of %d bytes", maxBytes))
}
