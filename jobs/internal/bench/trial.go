package bench

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"

	"github.com/errand-bot/errand/sandbox"
)

// needSetUp returns the base's warm set-up, and makes it in the trial's sandbox if there is none. It returns nil if
// there cannot be one. A failure of the base's set-up is an error only for a bench that starts at the base.
func (b *Bench) needSetUp(ctx context.Context, folder string, trial *trial) (*layer, error) {
	f, rules := b.factory, b.source.Policy
	if !hasSetUp(rules) || takesSecrets(rules) {
		return nil, nil
	}
	if l, err := b.findSetUp(ctx, folder); l != nil || err != nil {
		return l, err
	}
	attempt := "failed " + digest(folder, b.source.Base, f.grantedHosts())
	if _, tried := f.memo.Load(attempt); tried {
		return nil, nil
	}
	done, err := f.config.Caches.turn(ctx, folder)
	if err != nil {
		return nil, err
	}
	defer done()
	if l, err := b.findSetUp(ctx, folder); l != nil || err != nil {
		return l, err
	}
	l, err := trial.setUp(ctx, folder)
	if err == nil || sandboxFailed(ctx, err) || errors.Is(err, ErrEgressUnverified) {
		return l, err
	}
	f.memo.Store(attempt, "")
	_, failed := errors.AsType[*SetupError](err)
	_, missing := errors.AsType[*MissingToolError](err)
	if (failed || missing) && b.source.At.Start == b.source.Base {
		return nil, err
	}
	f.say("There is no warm set-up: %v", err)
	return nil, nil
}

// trial is a throwaway bench at the base, in which no job's code ever runs. Its sandbox starts only if it is needed.
type trial struct {
	*Bench
	err  error
	open bool
}

func (b *Bench) newTrial(ctx context.Context) *trial {
	spec := Spec{Workspace: cmp.Or(b.factory.config.SetupWorkspace, b.workspace+"-setup"), Source: b.source}
	t := &trial{}
	if spec.At, t.err = spec.Repo.At(spec.Base); t.err == nil {
		spec.Branch = ""
		t.Bench, t.err = b.factory.newBench(ctx, spec, false)
	}
	return t
}

func (t *trial) start(ctx context.Context) error {
	if t.err == nil && !t.open {
		t.open = true
		if t.err = t.factory.Remove(ctx, t.workspace); t.err == nil {
			t.err = t.openSandbox(ctx, nil)
		}
	}
	return t.err
}

func (t *trial) discard(ctx context.Context) error {
	switch {
	case t.open:
		return t.Remove(ctx)
	case t.Bench != nil:
		return t.Close()
	}
	return nil
}

// probe returns the digest of the toolchain.
func (t *trial) probe(ctx context.Context, recipe string) (string, error) {
	if err := t.start(ctx); err != nil {
		return "", err
	}
	return t.toolchain(ctx, recipe)
}

// setUp runs the base's set-up, stores what it wrote, and sees that the tools are there and the services start.
func (t *trial) setUp(ctx context.Context, folder string) (*layer, error) {
	if err := t.start(ctx); err != nil {
		return nil, err
	}
	t.factory.say("Making the warm set-up from %.12s.", t.source.Base)
	if err := t.checkOut(ctx, t.source.At); err != nil {
		return nil, err
	}
	used, err := t.watch(ctx)
	if err != nil {
		return nil, err
	}
	// An earlier base with the same lock files has downloaded the same.
	if earlier, err := t.find(ctx, folder, setUpLayer, nil); err != nil {
		return nil, err
	} else if earlier != nil {
		if err := t.unpackCaches(ctx, earlier); err != nil {
			return nil, err
		}
	}
	if err := t.Checkout.setUp(ctx); err != nil {
		return nil, err
	}
	l, err := t.newLayer(ctx, folder, setUpLayer, cacheDirs)
	if err != nil {
		return nil, err
	}
	if l.Inputs, err = used(); err != nil {
		return nil, err
	}
	if l.Scripts, err = t.madeScripts(ctx, l.Inputs); err != nil {
		return nil, err
	}
	if err := t.findTools(ctx, false); err != nil {
		return nil, err
	}
	config := t.factory.config
	err = config.Caches.write(ctx, l, config.MaxCacheBytes, func(archive io.Writer) error {
		args := append([]string{watchDir}, fromTop("/", sandbox.Root, sandbox.Home, stateDir)...)
		if _, err := t.script(ctx, sandbox.Command{Dir: "/", Stdout: archive}, packWritten, args...); err != nil {
			return err
		}
		// The layer appears only if they start, and holds nothing that they write.
		return t.serve(ctx)
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// madeScripts returns the tools that set-up put into the checkout.
func (t *trial) madeScripts(ctx context.Context, in inputs) (scripts []string, err error) {
	for _, tool := range t.tools() {
		if name := path.Join(tool.dir, tool.program); tool.isScript() && in.made(name) {
			if _, err := t.box.LookPath(ctx, "./"+name); err == nil {
				scripts = append(scripts, name)
			} else if isFatal(err) {
				return nil, err
			}
		}
	}
	slices.Sort(scripts)
	return scripts, nil
}
