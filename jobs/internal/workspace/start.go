package workspace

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

// scriptTimeout bounds Errand's own work in a sandbox, of which the longest is to pack or unpack a set-up.
const scriptTimeout = 10 * time.Minute

// Start starts the workspace's sandbox and makes it ready, unless that has been done. It fails with a [*StartError].
func (w *Workspace) Start(ctx context.Context) error {
	if w.Started() {
		return nil
	}
	w.starting.Lock()
	defer w.starting.Unlock()
	if w.Started() {
		return nil
	}
	if w.lifetime.Err() != nil {
		return &sandbox.Error{Code: sandbox.CodeClosed, Op: "start"}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.lifetime, cancel)()
	if err := w.makeReady(ctx); err != nil {
		return &StartError{errors.Join(err, w.closeSandbox())}
	}
	w.started.Store(true)
	return nil
}

// Started reports whether the workspace's sandbox has been started.
func (w *Workspace) Started() bool { return w.started.Load() }

// attached reports whether the workspace is the operator's own.
func (w *Workspace) attached() bool { return w.holdsWork && !w.gates.AllowCreate }

// openSandbox starts a sandbox, and sees that it has what any worktree needs and that its egress holds.
func (w *Workspace) openSandbox(ctx context.Context, spare *worktree.Spare) error {
	f := w.factory
	request, err := f.config.Declaration.spec(ctx, w.holdsWork)
	if err != nil {
		return err
	}
	request.Workspace = w.id
	request.MustExist = w.attached()
	request.Limits = f.config.Limits
	w.addToolchains(&request)
	for _, c := range w.checkouts {
		if share := c.source.Repo.Mirror().Share(); f.config.Backend.Traits().SharesDisk && !slices.Contains(request.Shares, share) {
			request.Shares = append(request.Shares, share)
		}
	}
	if w.box, err = sandbox.Open(ctx, f.config.Backend, request); sandbox.IsCode(err, sandbox.CodeNoWorkspace) {
		return fmt.Errorf("%w: %s", ErrNoWorkspace, w.id)
	} else if err != nil {
		return err
	}
	f.note(func(r *Record) { r.Held = w.box.Held() })

	for _, c := range w.checkouts {
		options := worktree.Options{
			Dir: c.dir, Branch: c.source.Branch, Name: f.config.GitName, Email: f.config.GitEmail, MaxPackBytes: f.config.MaxPackBytes,
		}
		if c.isFirst() {
			options.Spare = spare
		}
		if !w.holdsWork {
			// origin/BASE then names the base, so a check that compares with that branch sees the change and nothing else.
			options.Base = c.source.Base
		}
		if c.tree, err = c.source.Repo.Worktree(w.box, options); err != nil {
			return err
		}
	}
	for _, program := range []string{"sh", "git"} {
		if _, err := w.box.LookPath(ctx, program); sandbox.IsCode(err, sandbox.CodeNoProgram) {
			return &MissingToolError{Program: program, For: "the worktree"}
		} else if err != nil {
			return err
		}
	}
	if err := w.copyToolchains(ctx); err != nil {
		return err
	}
	return w.verifyEgress(ctx)
}

// serve starts the services, which last as long as the sandbox.
func (w *Workspace) serve(ctx context.Context) error {
	var lifetime context.Context
	lifetime, w.stopServices = context.WithCancel(context.WithoutCancel(w.lifetime))
	for _, c := range w.checkouts {
		if err := c.startServices(ctx, lifetime); err != nil {
			return err
		}
	}
	return nil
}

// emptyFolders removes all that it can. What is mounted read-only stays.
const emptyFolders = `for dir; do
	chmod -R u+rwX "$dir"
	find "$dir" -mindepth 1 -maxdepth 1 ! -name .errand -exec rm -rf {} +
done 2>/dev/null
exit 0`

// empty takes a workspace in which nobody has worked back to nothing.
func (w *Workspace) empty(ctx context.Context) error {
	_, err := w.script(ctx, sandbox.Command{}, emptyFolders, sandbox.Root, sandbox.Home, stateDir+"/git", stateDir+"/set-up")
	return err
}

func (w *Workspace) closeSandbox() (err error) {
	if w.box != nil {
		err = w.box.Close()
	}
	if w.stopServices != nil {
		w.stopServices()
	}
	w.services.Wait()
	return err
}

// maxScriptOutput holds the names of some hundred thousand files.
const maxScriptOutput = 32 << 20

// script runs a script of Errand's own, with no egress. It returns the output, unless the command has a Stdout.
func (w *Workspace) script(ctx context.Context, command sandbox.Command, script string, args ...string) (string, error) {
	var out bytes.Buffer
	if command.Stdout == nil {
		command.Stdout = atMost(&out, maxScriptOutput)
	}
	complaints := newOutput(io.Discard, 4<<10)
	command.Args = append([]string{"sh", "-c", script, "errand"}, args...)
	command.Stderr = complaints
	command.Timeout = scriptTimeout
	result, err := w.box.Run(ctx, command)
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
