package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/sandbox"
)

// recipe is a digest of all that decides what set-up makes and whether that is enough, but the toolchain and the files.
func (c *Checkout) recipe() string {
	config, rules := c.workspace.factory.config, c.source.Policy
	return digest(c.identity(), rules.Setup, rules.Services, fmt.Sprint(c.tools()), config.Gates,
		c.workspace.equipment(), c.workspace.place())
}

// describeToolchain prints where each program is, with its size and date. What stands behind a version manager's
// shim shows only when it is asked. It prints the user's name and not the uid, which differs from pod to pod.
var describeToolchain = `uname -m; cat /etc/os-release; id -un
ask=$1; shift
for program; do
	shift
	found=$(command -v -- "$program") || continue
	set -- "$@" "$found"
	case $found in ` + strings.Join(known.Shims, " | ") + `)
		case $ask in *" $program "* | *" any "*) "$found" --version ;; esac
	esac
done
stat -L -c '%n %s %Y' -- "$@"
exit 0`

// mayStart names the toolchain that a program of set-up relies on, or "any". A shim can take a tenth of a second to answer.
func mayStart(program string) string {
	if behind, ok := known.Programs[program]; ok && !slices.Contains(known.Launchers, program) {
		return cmp.Or(behind, program)
	}
	return "any"
}

// toolchain returns a digest of the programs in the workspace's sandbox, which is open.
func (w *Workspace) toolchain(ctx context.Context, recipe string) (string, error) {
	return w.factory.once("toolchain "+recipe, func() (string, error) {
		programs := slices.AppendSeq([]string{"cc"}, maps.Keys(known.Programs))
		for _, t := range w.tools() {
			programs = append(programs, t.program)
		}
		ask := " "
		for _, step := range w.source.Policy.Setup {
			for _, program := range step.Run[:min(1, len(step.Run))] {
				programs = append(programs, program)
				ask += mayStart(program) + " "
			}
		}
		programs = slices.DeleteFunc(programs, func(program string) bool { return tool{program: program}.isScript() })
		slices.Sort(programs)
		// Neither the checkout nor what a job left in the home folder is part of the toolchain.
		out, err := w.script(ctx, sandbox.Command{Dir: "/"}, describeToolchain, append([]string{ask}, slices.Compact(programs)...)...)
		lines := slices.DeleteFunc(strings.Split(out, "\n"), func(line string) bool {
			return slices.ContainsFunc([]string{sandbox.Root, w.Root(), sandbox.Home}, func(dir string) bool {
				return strings.HasPrefix(line, dir+"/")
			})
		})
		return digest(lines), err
	})
}

// cacheFolder returns where the layers for the workspace's recipe and toolchain are, or "" if it has none.
func (w *Workspace) cacheFolder(ctx context.Context) (string, error) {
	if w.factory.config.Caches == nil || w.source.Base == "" {
		return "", nil
	}
	recipe := w.recipe()
	toolchain, err := w.toolchain(ctx, recipe)
	if err != nil {
		return "", err
	}
	return cacheFolder(w.identity(), digest(recipe, toolchain)), nil
}
