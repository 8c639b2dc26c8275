package toolstore

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/version"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

// Run runs a command in a sandbox.
type Run func(context.Context, sandbox.Command) (sandbox.Result, error)

// Place is a kind of sandbox: a backend with an image and the operator's settings.
type Place struct {
	Key string
	// Visit calls look with an empty sandbox of that kind, in which no job's code has run.
	Visit func(look func(Run) error) error
	// Unconfined is set where commands have no file system of their own, in which a toolchain could be put.
	Unconfined bool
}

type platform struct{ arch, glibc string }

// survey is what a place has of one toolchain. The PATH's own comes first, if it works.
type survey struct {
	platform
	installed []installation
}

type installation struct {
	// bin is empty for the PATH's own.
	bin string
	// shim is set if a version manager stands in between, which may choose otherwise in a checkout.
	shim     bool
	programs []string
	version  string
}

// survey says what a place has of each want. It opens a sandbox only for what no job has lately asked about.
func (s *Store) survey(ctx context.Context, place Place, wants []Want) ([]survey, error) {
	key := func(w Want) string { return fmt.Sprint(place.Key, w.Name, w.looksFurther()) }
	surveys := make([]survey, len(wants))
	var unknown []int
	for i, w := range wants {
		var ok bool
		if surveys[i], ok = s.surveys.recall(key(w)); !ok {
			unknown = append(unknown, i)
		}
	}
	if len(unknown) == 0 {
		return surveys, nil
	}
	return surveys, place.Visit(func(run Run) error {
		var group errgroup.Group
		for _, i := range unknown {
			group.Go(func() (err error) {
				if surveys[i], err = look(ctx, run, wants[i]); err == nil {
					s.surveys.remember(key(wants[i]), surveys[i])
				}
				return err
			})
		}
		return group.Wait()
	})
}

// looksFurther reports whether installations beside the PATH's own are worth the look.
func (w Want) looksFurther() bool { return w.Version != "" || w.isService }

// listInstalled prints the platform, and then a line for each installation: the path of the first program, and the names
// of all that it has. The first of those lines is for the PATH.
const listInstalled = `echo $(uname -m) $(getconf GNU_LIBC_VERSION 2>/dev/null)
printf '%%s\t' "$(command -v "$1")"
for program; do command -v "$program" >/dev/null && printf '%%s ' "$program"; done; echo
for bin in %s; do
	[ -x "$bin/$1" ] || continue
	printf '%%s\t' "$bin/$1"
	for program; do [ -x "$bin/$program" ] && printf '%%s ' "$program"; done; echo
done`

var architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

func look(ctx context.Context, run Run, w Want) (found survey, err error) {
	var patterns []string
	if w.looksFurther() {
		patterns = slices.Clone(w.of.Installed)
		for _, name := range append([]string{w.Name}, w.of.Aliases...) {
			patterns = append(patterns, "$ASDF_DATA_DIR/installs/"+name+"/*/bin", "$MISE_DATA_DIR/installs/"+name+"/*/bin")
		}
	}
	call := w.of.VersionCall()
	script := fmt.Sprintf(listInstalled, strings.Join(patterns, " "))
	listing, _, err := output(ctx, run, slices.Concat([]string{"sh", "-c", script, "errand", call[0]}, w.of.Programs))
	if err != nil {
		return found, err
	}
	lines := strings.Split(listing, "\n")
	if words := strings.Fields(lines[0]); len(words) > 0 {
		found.arch = cmp.Or(architectures[words[0]], words[0])
		found.glibc = version.Find(strings.Join(words[1:], " "))
	}
	for i, line := range lines[1:] {
		program, programs, _ := strings.Cut(line, "\t")
		if !path.IsAbs(program) {
			continue
		}
		printed, err := askVersion(ctx, run, append([]string{program}, call[1:]...))
		if err != nil {
			return found, err
		}
		one := installation{bin: path.Dir(program), programs: strings.Fields(programs), version: w.of.VersionIn(printed)}
		if i == 0 {
			one.bin = ""
			one.shim = isShim(program)
		}
		if one.version != "" {
			found.installed = append(found.installed, one)
		}
	}
	return found, nil
}

func isShim(program string) bool {
	return slices.ContainsFunc(known.Shims, func(pattern string) bool { return strings.HasSuffix(program, strings.TrimPrefix(pattern, "*")) })
}

// askVersion returns the line in which a program states its version, or "" if it does not run.
func askVersion(ctx context.Context, run Run, call []string) (string, error) {
	stdout, stderr, err := output(ctx, run, call)
	// On standard error, warnings come first.
	return version.Line(stdout + "\n" + stderr[strings.LastIndexByte(stderr, '\n')+1:]), err
}

// output is empty for a command that fails. Its error is the sandbox's.
func output(ctx context.Context, run Run, args []string) (stdout, stderr string, err error) {
	var out, complaints bytes.Buffer
	tooMuch := sandbox.Errorf(sandbox.CodeTooLarge, "run", "%s prints too much", args[0])
	result, err := run(ctx, sandbox.Command{
		Args: args, Stdout: capped.Writer(&out, 64<<10, tooMuch), Stderr: capped.Writer(&complaints, 64<<10, tooMuch), Timeout: time.Minute,
	})
	if sandbox.IsCode(err, sandbox.CodeNoProgram) || sandbox.IsCode(err, sandbox.CodeTooLarge) || err == nil && result.ExitCode != 0 {
		return "", "", nil
	}
	return out.String(), strings.TrimSpace(complaints.String()), err
}
