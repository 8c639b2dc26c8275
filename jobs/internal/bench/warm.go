package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// cacheDirs are the folders under home whose content is named by hash or version, and so cannot go stale. The
// buildCaches among them are those that commands go on filling after set-up.
var (
	buildCaches = []string{".cache/go-build", ".m2/repository", ".nuget/packages", ".bicep/br"}
	cacheDirs   = append([]string{
		"go/pkg/mod", ".npm/_cacache", ".cache/node/corepack", ".pnpm-store", ".local/share/pnpm/store", ".cache/yarn",
		".yarn/berry/cache", ".cache/pip", ".cache/uv", ".cache/pypoetry/artifacts", ".cache/pypoetry/cache",
		".cargo/registry", ".cargo/git",
	}, buildCaches...)
)

// On layers, these run in /. Given paths, unpack takes only those.
const (
	unpack      = `tar -xpf - "$@" && cat >/dev/null`
	packFolders = `exec tar -cf - -T /dev/null "$@"`
	listFolders = `for dir; do if [ -d "$dir" ]; then echo "$dir"; fi; done`
	// packWritten packs what has been written since the mark, but for git's and Errand's own files.
	packWritten = `set -e
watch=$1 root=$2 home=$3 state=$4
set -- "$root" "$home"
for kept in "$root/.git/info" "$root/.git/modules"; do if [ -d "$kept" ]; then set -- "$@" "$kept"; fi; done
find "$@" -mindepth 1 \( -path "$root/.git" -o -path "$state" \) -prune -o ! -type s -cnewer "$watch/mark" -print0 >"$watch/written"
exec tar -cf - --no-recursion --null -T "$watch/written"`
)

// fromTop spells paths as an archive does.
func fromTop(dir string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = path.Join(dir, name)[1:]
	}
	return paths
}

// recipe is a digest of all that decides what set-up makes and whether that is enough, but the toolchain and the files.
func (c *Checkout) recipe() string {
	config, rules := c.bench.factory.config, c.source.Policy
	return digest(c.identity(), rules.Setup, rules.Services, fmt.Sprint(c.tools()), config.Gates,
		c.bench.factory.manifestDigest(), c.bench.Place())
}

// describeToolchain prints where each program is, with its size and date. What stands behind a version manager's
// shim shows only when it is asked. The user goes by name, since each pod has a number of its own.
const describeToolchain = `uname -m; cat /etc/os-release; id -un
ask=$1; shift
for program; do
	shift
	found=$(command -v -- "$program") || continue
	set -- "$@" "$found"
	case $found in */shims/python3 | */shims/node | */shims/ruby | */shims/java | */rustc)
		case $ask in *" $program "* | *" any "*) "$found" --version ;; esac
	esac
done
stat -L -c '%n %s %Y' -- "$@"
exit 0`

// mayStart names the toolchain that a program of set-up relies on, or "any". A shim can take a tenth of a second to answer.
func mayStart(program string) string {
	if behind, known := toolchains[program]; known && !slices.Contains([]string{"make", "cmake", "python", "git"}, program) {
		return cmp.Or(behind, program)
	}
	return "any"
}

// toolchain returns a digest of the programs in the bench's sandbox, which is open.
func (b *Bench) toolchain(ctx context.Context, recipe string) (string, error) {
	return b.factory.once("toolchain "+recipe, func() (string, error) {
		programs := slices.AppendSeq([]string{"cc"}, maps.Keys(toolchains))
		for _, t := range b.tools() {
			programs = append(programs, t.program)
		}
		ask := " "
		for _, step := range b.source.Policy.Setup {
			for _, program := range step.Run[:min(1, len(step.Run))] {
				programs, ask = append(programs, program), ask+mayStart(program)+" "
			}
		}
		programs = slices.DeleteFunc(programs, func(program string) bool { return tool{program: program}.isScript() })
		slices.Sort(programs)
		// Neither the checkout nor what a job left in the home folder is part of the toolchain.
		out, err := b.script(ctx, sandbox.Command{Dir: "/"}, describeToolchain, append([]string{ask}, slices.Compact(programs)...)...)
		lines := slices.DeleteFunc(strings.Split(out, "\n"), func(line string) bool {
			return slices.ContainsFunc([]string{sandbox.Root, b.Root(), sandbox.Home}, func(dir string) bool {
				return strings.HasPrefix(line, dir+"/")
			})
		})
		return digest(lines), err
	})
}

// folder returns where the base's layers are for a toolchain.
func (b *Bench) folder(ctx context.Context, recipe, toolchain string) (string, error) {
	locks, err := b.locks(ctx)
	return cacheFolder(b.identity(), digest(recipe, toolchain, locks)), err
}

// ownFolder returns where the base's layers are for the bench's own sandbox, or "" if it has none.
func (b *Bench) ownFolder(ctx context.Context) (string, error) {
	if b.factory.config.Caches == nil || b.source.Base == "" {
		return "", nil
	}
	recipe := b.recipe()
	toolchain, err := b.toolchain(ctx, recipe)
	if err != nil {
		return "", err
	}
	return b.folder(ctx, recipe, toolchain)
}

// find returns the best layer that the job may be given and that accept takes, or nil. It may be given one that was
// made by its base or by a commit in the base's history, with nothing that was granted to another job alone.
func (b *Bench) find(ctx context.Context, folder, kind string, accept func(*layer) (bool, error)) (*layer, error) {
	f, base := b.factory, b.source.Base
	keys, err := f.config.Caches.candidates(ctx, folder, kind, base)
	if err != nil {
		f.say("The warm caches could not be listed: %v", err)
	}
	granted := f.grantedHosts()
	for _, key := range keys {
		l, err := f.config.Caches.read(ctx, key, nil)
		if err != nil || !b.source.Repo.Has(l.Commit) ||
			slices.ContainsFunc(l.Hosts, func(host string) bool { return !has(granted, host) }) ||
			slices.ContainsFunc(l.Secrets, func(name string) bool { return f.config.Secrets[name] == "" }) {
			continue
		}
		usable := l.Commit == base
		if !usable {
			usable, err = b.source.Repo.IsAncestor(ctx, l.Commit, base)
		}
		if usable && accept != nil {
			usable, err = accept(l)
		}
		if usable || err != nil {
			return l, err
		}
	}
	return nil, ctx.Err()
}

// findSetUp returns the base's warm set-up, or nil.
func (b *Bench) findSetUp(ctx context.Context, folder string) (*layer, error) {
	return b.find(ctx, folder, setUpLayer, func(l *layer) (bool, error) {
		misfit, err := b.misfit(ctx, l, b.source.Base)
		return misfit == "", err
	})
}

// hasSetUp reports whether the policy has anything that can fail after the tools have been found.
func hasSetUp(rules *policy.Policy) bool { return len(rules.Setup)+len(rules.Services) > 0 }

// takesSecrets reports whether set-up is handed a secret. It could write that anywhere, so its result is never stored.
func takesSecrets(rules *policy.Policy) bool {
	return slices.ContainsFunc(rules.Setup, func(step policy.Command) bool { return len(step.Requires.Secrets) > 0 })
}

// warmUp gives a new workspace the base's layers. It returns the warm set-up, or nil if the commit that is
// checked out still needs a set-up of its own, which then starts with the base's downloads.
func (b *Bench) warmUp(ctx context.Context, at worktree.Checkpoint) (warm *layer, err error) {
	f := b.factory
	folder, err := b.ownFolder(ctx)
	if folder == "" || err != nil {
		return nil, err
	}
	trial := b.newTrial(ctx)
	setUp, err := b.needSetUp(ctx, folder, trial)
	if err = errors.Join(err, trial.discard(ctx)); err != nil {
		return nil, err
	}
	var damage error
	if setUp != nil {
		misfit, err := b.misfit(ctx, setUp, at.Commit)
		if err != nil {
			return nil, err
		}
		if misfit == "" {
			if len(b.source.Policy.Setup) > 0 {
				f.say("Set-up is warm: it was made from %.12s.", setUp.Commit)
			}
			warm, damage = setUp, b.unpack(ctx, setUp)
		} else if len(b.source.Policy.Setup) > 0 {
			f.say("Set-up runs again, because %.200q is not as the base has it.", misfit)
			damage = b.unpackCaches(ctx, setUp)
		}
	}
	built, err := b.find(ctx, folder, builtLayer, nil)
	if err != nil {
		return nil, err
	}
	if built != nil && damage == nil {
		f.say("Starting with the base's warm caches.")
		damage = b.unpackCaches(ctx, built)
		b.seeded = damage == nil && built.Commit == b.source.Base
	}
	if damage == nil {
		return warm, nil
	}
	return nil, b.startCold(ctx, damage, at)
}

// startCold takes back a layer that could not be unpacked.
func (b *Bench) startCold(ctx context.Context, damage error, at worktree.Checkpoint) error {
	if sandboxFailed(ctx, damage) {
		return damage
	}
	b.factory.say("Starting cold, as the warm caches could not be used: %v", damage)
	if err := b.empty(ctx); err != nil {
		return err
	}
	return b.checkOut(ctx, at)
}

// sandboxFailed tells a failure of the sandbox or the context from one of a cache, which costs only time.
func sandboxFailed(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || sandbox.CodeOf(err) != "" && isFatal(err))
}

// unpack unpacks a layer, or some paths of it. One that is damaged is deleted, so that it is made again.
func (b *Bench) unpack(ctx context.Context, l *layer, paths ...string) error {
	caches := b.factory.config.Caches
	b.factory.note(func(r *Record) {
		r.PrivateRegistry, r.Secrets = r.PrivateRegistry || l.PrivateRegistry, append(r.Secrets, l.Secrets...)
	})
	_, err := caches.read(ctx, l.key, func(archive io.Reader) error {
		_, err := b.script(ctx, sandbox.Command{Dir: "/", Stdin: archive}, unpack, paths...)
		return err
	})
	if err != nil && !sandboxFailed(ctx, err) {
		return errors.Join(err, caches.blobs.Delete(ctx, l.key))
	}
	return err
}

func (b *Bench) unpackCaches(ctx context.Context, l *layer) error {
	if len(l.Caches) == 0 {
		return nil
	}
	return b.unpack(ctx, l, fromTop(sandbox.Home, l.Caches...)...)
}

// stillFits reports whether the warm set-up that a used workspace came from is right for the checkout's start.
func (c *Checkout) stillFits(ctx context.Context, warm string) (bool, error) {
	if warm == "" || c != c.bench.Checkout {
		return false, nil
	}
	folder, err := c.bench.ownFolder(ctx)
	if folder == "" || err != nil {
		return false, err
	}
	l, err := c.bench.findSetUp(ctx, folder)
	if l == nil || l.key != warm || err != nil {
		return false, err
	}
	misfit, err := c.misfit(ctx, l, c.source.At.Start)
	return misfit == "", err
}

// newLayer describes a layer of the base, with those of the folders that are in the bench's home.
func (b *Bench) newLayer(ctx context.Context, folder, kind string, dirs []string) (*layer, error) {
	present, err := b.script(ctx, sandbox.Command{Dir: sandbox.Home}, listFolders, dirs...)
	l := &layer{
		key: folder + "/" + b.source.Base + kind, Commit: b.source.Base, Hosts: b.factory.grantedHosts(),
		PrivateRegistry: b.factory.Record().PrivateRegistry,
	}
	for _, dir := range dirs {
		if slices.Contains(strings.Fields(present), dir) {
			l.Caches = append(l.Caches, dir)
		}
	}
	for _, step := range b.source.Policy.Setup {
		l.Secrets = append(l.Secrets, step.Requires.Secrets...)
	}
	return l, err
}

// ExportCaches saves the caches that the base's checks have filled, so that later benches start with them. It does
// nothing on a bench that started with those itself.
//
// It fails with [ErrNotBase] unless the bench is a check's, was opened at its Base alone, and has had no shell, file
// write, switch, merge or command with a secret. Any other failure costs only time, so log it and go on.
func (b *Bench) ExportCaches(ctx context.Context) error {
	if !b.onlyBase.Load() {
		return ErrNotBase
	}
	folder, err := b.ownFolder(ctx)
	if folder == "" || b.seeded || err != nil {
		return err
	}
	dirs := slices.Clone(cacheDirs)
	if setUp, err := b.findSetUp(ctx, folder); err == nil && setUp != nil {
		dirs = slices.DeleteFunc(dirs, func(dir string) bool {
			return slices.Contains(setUp.Caches, dir) && !slices.Contains(buildCaches, dir)
		})
	}
	l, err := b.newLayer(ctx, folder, builtLayer, dirs)
	if len(l.Caches) == 0 || err != nil {
		return err
	}
	config := b.factory.config
	err = config.Caches.write(ctx, l, config.MaxCacheBytes, func(archive io.Writer) error {
		_, err := b.script(ctx, sandbox.Command{Dir: "/", Stdout: archive}, packFolders, fromTop(sandbox.Home, l.Caches...)...)
		if !b.onlyBase.Load() {
			return ErrNotBase
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("export the caches: %w", err)
	}
	return nil
}
