package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/toolstore"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/jobs/version"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// place names the backend and the image. What was found in one place is not taken for true in another.
func (w *Workspace) place() string {
	traits := w.factory.config.Backend.Traits()
	return traits.Name + " " + traits.Image
}

// Toolchains returns the versions, as printed in the sandbox, of git and of the well-known programs that the
// checkout's policy names, with what was pinned or fetched of each.
func (c *Checkout) Toolchains(ctx context.Context) ([]proof.Toolchain, error) {
	if err := c.workspace.Start(ctx); err != nil {
		return nil, err
	}
	programs := []string{"git"}
	for _, command := range slices.Concat(c.source.Policy.Setup, c.source.Policy.Commands) {
		for _, args := range argumentLists(command) {
			if behind, ok := known.Programs[path.Base(args[0])]; ok {
				programs = append(programs, args[0], behind)
			}
		}
	}
	slices.Sort(programs)
	var found []proof.Toolchain
	for _, program := range slices.Compact(programs) {
		if program == "" {
			continue
		}
		out := newOutput(io.Discard, 8<<10)
		result, err := c.workspace.box.Run(ctx, sandbox.Command{
			Args: known.VersionCall(program), Dir: c.Dir(), Env: c.workspace.factory.environment(nil, nil), Stdout: out, Timeout: time.Minute,
		})
		if isFatal(err) {
			return nil, err
		}
		line := version.Line(c.workspace.factory.config.Redactor.String(string(out.bytes())))
		if err == nil && result.ExitCode == 0 && line != "" {
			found = append(found, proof.Toolchain{Name: path.Base(program), Version: line})
		}
	}
	return c.workspace.kit.Describe(ctx, c.workspace.runIn(c.Dir(), c.workspace.box), found)
}

// runIn returns the way to ask a program in a folder for its version. What it prints is redacted.
func (w *Workspace) runIn(dir string, box *sandbox.Sandbox) toolstore.Run {
	return func(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
		stdout, stderr := w.factory.config.Redactor.Writer(command.Stdout), w.factory.config.Redactor.Writer(command.Stderr)
		defer stdout.Close()
		defer stderr.Close()
		command.Dir = dir
		command.Env = w.factory.environment(nil, nil)
		command.Stdout = stdout
		command.Stderr = stderr
		return box.Run(ctx, command)
	}
}

// chooseToolchains settles the workspace's kit, and fetches what that takes. It is done before any sandbox starts,
// since the kit is part of what a warm set-up is kept under.
func (w *Workspace) chooseToolchains(ctx context.Context) error {
	f := w.factory
	var policies []*policy.Policy
	for _, c := range w.checkouts {
		policies = append(policies, c.source.Policy)
	}
	wants := toolstore.Wants(policies, f.config.Replayed)
	key := digest(wants)
	f.choosing.Lock()
	defer f.choosing.Unlock()
	if f.kits[key] == nil {
		kit, err := f.config.Toolchains.Provide(ctx, toolstore.Place{
			Key:        w.place() + f.declaredDigest(),
			Visit:      func(look func(toolstore.Run) error) error { return w.visitEmpty(ctx, look) },
			Unconfined: f.config.Backend.Traits().Isolation == sandbox.IsolationNone,
		}, wants, f.say)
		if err != nil {
			return err
		}
		for _, sentence := range kit.Disclosures() {
			f.say("%s", sentence)
		}
		f.note(func(r *Record) { r.Substitutes = append(r.Substitutes, kit.Disclosures()...) })
		f.kits[key] = kit
	}
	w.kit = f.kits[key]
	return nil
}

// visitEmpty opens a throwaway sandbox that has no repository, so that nothing a job wrote can answer for the machine.
func (w *Workspace) visitEmpty(ctx context.Context, look func(toolstore.Run) error) (err error) {
	f := w.factory
	request, err := Declaration{Spec: f.config.Declaration.Spec}.spec(ctx, false)
	if err != nil {
		return err
	}
	request.Workspace = w.trialID()
	request.Limits = f.config.Limits
	if err := f.Remove(ctx, request.Workspace); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Remove(context.WithoutCancel(ctx), request.Workspace)) }()
	box, err := sandbox.Open(ctx, f.config.Backend, request)
	if err != nil {
		return err
	}
	return errors.Join(look(w.runIn(sandbox.Root, box)), box.Close())
}

// addToolchains gives a sandbox the kit's PATH and variables, and its folders if the backend can show them.
func (w *Workspace) addToolchains(request *sandbox.Spec) {
	declared := cmp.Or(egress.Environment(request.Env).Get("PATH"), "$PATH")
	if wider := w.kit.Path(declared); wider != declared {
		request.Env = append(request.Env, "PATH="+wider)
	}
	request.Env = append(request.Env, w.kit.Env()...)
	if w.factory.config.Backend.Traits().SharesDisk {
		request.Shares = append(request.Shares, w.kit.Shares()...)
	}
}

// copyToolchains sends the kit's folders to a sandbox whose backend cannot show them.
func (w *Workspace) copyToolchains(ctx context.Context) error {
	if w.box.Traits().SharesDisk {
		return nil
	}
	for _, share := range w.kit.Shares() {
		err := toolstore.Copy(share, func(stdin io.Reader, script string, args ...string) error {
			_, err := w.script(ctx, sandbox.Command{Stdin: stdin}, script, args...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// equipment is a digest of what the workspace is given beside its repositories: the declaration and the kit.
func (w *Workspace) equipment() string { return w.factory.declaredDigest() + w.kit.Identity() }

func (w *Workspace) disclosures() string { return strings.Join(w.kit.Disclosures(), " ") }

// withDisclosures adds to the reason for a failure the substitutes, which are its likeliest cause.
func (w *Workspace) withDisclosures(reason string) string {
	if told := w.disclosures(); told != "" {
		return reason + "; " + strings.TrimSuffix(told, ".")
	}
	return reason
}
