package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/spelling"
)

// ErrRefused marks a command that may not run as asked. The error's text is safe to show to the agent.
var ErrRefused = errors.New("refused")

// Workspace is what Plan may know of the files that a command would run on.
type Workspace struct {
	// Files lists the workspace's files from its root, with slashes, as "git ls-files" does.
	Files []string
	// Lstat gives the mode of a path from the root without following a link, or an error that is fs.ErrNotExist.
	Lstat func(name string) (fs.FileMode, error)
}

// Invocation is one process to start, with the Dir, Env and Egress of its Command.
type Invocation struct {
	// Label tells the invocations of one command apart, as in "lint main.bicep". It is empty for a plain command.
	Label string
	Args  []string
	// Stream holds the report, unless a file does.
	Stream Stream
}

// Plan turns a command into the processes to start, in order, or refuses it.
//
// "{paths}" becomes all the paths, and "{path}" gives one process for each. With no paths, as when it runs as a check,
// a command that takes paths gets every file that matches its When. If there is no such file, the plan is empty.
func (c Command) Plan(paths []string, w Workspace) ([]Invocation, error) {
	if err := w.checkReads(c.Reads); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	if !c.TakesPaths() {
		if len(paths) > 0 {
			return nil, fmt.Errorf("%s: %w: it takes no paths; call it without any", c.Name, ErrRefused)
		}
		return []Invocation{{Args: slices.Clone(c.Run), Stream: Stdout}}, nil
	}
	paths, err := c.choosePaths(paths, w)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	if slices.Contains(c.Run, allPaths) {
		if len(paths) == 0 && len(c.When) > 0 {
			return nil, nil
		}
		return []Invocation{{Args: c.substitute(c.Run, paths...), Stream: Stdout}}, nil
	}
	var plan []Invocation
	for _, name := range paths {
		if len(c.Steps) == 0 {
			plan = append(plan, Invocation{Label: name, Args: c.substitute(c.Run, name), Stream: Stdout})
		}
		for _, step := range c.Steps {
			if Match(step.Files, name) {
				args := c.substitute(step.Run, name)
				plan = append(plan, Invocation{Label: step.Name + " " + name, Args: args, Stream: step.Stream})
			}
		}
	}
	return plan, nil
}

func (c Command) choosePaths(asked []string, w Workspace) ([]string, error) {
	if len(asked) == 0 {
		return c.defaultPaths(w)
	}
	var chosen []string
	for _, name := range asked {
		if err := w.checkPath(name); err != nil {
			return nil, err
		}
		if !c.hasStepFor(name) {
			return nil, fmt.Errorf("%w: it does not apply to %s", ErrRefused, name)
		}
		if !slices.Contains(chosen, name) {
			chosen = append(chosen, name)
		}
	}
	return chosen, nil
}

func (c Command) defaultPaths(w Workspace) ([]string, error) {
	if len(c.When) == 0 && slices.Contains(c.Run, onePath) {
		return nil, fmt.Errorf("%w: it needs at least one path", ErrRefused)
	}
	var chosen []string
	for _, name := range w.Files {
		// A built-in entry's When only says when it runs: a changed module can break any file that uses it.
		if len(c.Steps) == 0 && !Match(c.When, name) || !c.hasStepFor(name) {
			continue
		}
		// Leaving out a file with an unsafe name would let it pass unchecked, so that refuses the command.
		if err := checkName(name); err != nil {
			return nil, fmt.Errorf("%w; rename the file in the workspace that breaks this rule", err)
		}
		switch err := w.checkNoLinks(name); {
		case errors.Is(err, fs.ErrNotExist): // listed, but deleted since
		case err != nil:
			return nil, err
		default:
			chosen = append(chosen, name)
		}
	}
	return chosen, nil
}

func (c Command) hasStepFor(name string) bool {
	return len(c.Steps) == 0 || slices.ContainsFunc(c.Steps, func(s Step) bool { return Match(s.Files, name) })
}

func (c Command) substitute(run []string, paths ...string) []string {
	var args []string
	for _, arg := range run {
		if arg != onePath && arg != allPaths {
			args = append(args, arg)
			continue
		}
		for _, name := range paths {
			args = append(args, seenFrom(c.Dir, name))
		}
	}
	return args
}

// seenFrom spells a path from the root for a process that starts in dir. A leading "./" is kept, as Go needs it.
func seenFrom(dir, name string) string {
	if dir == "" {
		return name
	}
	if rest, inside := strings.CutPrefix(path.Clean(name)+"/", dir+"/"); inside {
		return strings.TrimSuffix("./"+rest, "/")
	}
	return strings.Repeat("../", strings.Count(dir, "/")+1) + path.Clean(name)
}

var safeName = regexp.MustCompile(`^[A-Za-z0-9._/-]+$`)

// checkName never repeats the name, which may be hostile even when it is listed.
func checkName(name string) error {
	if !safeName.MatchString(name) {
		return fmt.Errorf("%w: a path may hold only ASCII letters, digits and . _ / -", ErrRefused)
	}
	segments := strings.Split(name, "/")
	if path.IsAbs(name) || slices.Contains(segments, "..") {
		return fmt.Errorf("%w: a path must start at the workspace's root and stay inside it", ErrRefused)
	}
	if slices.ContainsFunc(segments, func(s string) bool { return strings.HasPrefix(s, "-") }) {
		return fmt.Errorf("%w: no part of a path may start with a dash", ErrRefused)
	}
	return nil
}

func (w Workspace) checkPath(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	name = path.Clean(name)
	listed := slices.ContainsFunc(w.Files, func(file string) bool {
		return name == "." || file == name || strings.HasPrefix(file, name+"/")
	})
	if listed {
		if err := w.checkNoLinks(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return fmt.Errorf("%w: %s is not in the workspace%s", ErrRefused, name, w.suggest(name))
}

func (w Workspace) checkNoLinks(name string) error {
	prefix := ""
	for segment := range strings.SplitSeq(name, "/") {
		prefix = path.Join(prefix, segment)
		mode, err := w.Lstat(prefix)
		if err != nil {
			return fmt.Errorf("look at %s: %w", prefix, err)
		}
		if mode&fs.ModeSymlink != 0 {
			return fmt.Errorf("%w: %s is a symbolic link, which could lead out of the workspace", ErrRefused, prefix)
		}
	}
	return nil
}

// suggest names listed files that the caller may have meant.
func (w Workspace) suggest(name string) string {
	const limit = 20
	var similar []string
	for _, file := range w.Files {
		if len(similar) < limit && file != name && checkName(file) == nil && spelling.IsNear(path.Base(name), path.Base(file)) {
			similar = append(similar, file)
		}
	}
	if len(similar) == 0 {
		return ""
	}
	return "; similar: " + strings.Join(similar, ", ")
}

func (w Workspace) checkReads(reads []string) error {
	for _, read := range reads {
		found, err := w.has(read)
		if err != nil {
			return err
		}
		if !found {
			return fmt.Errorf("%w: it reads %s, which is not in the workspace", ErrRefused, read)
		}
	}
	return nil
}

// has finds a plain path even if it is not listed: an earlier command's output is often ignored by git.
func (w Workspace) has(glob string) (bool, error) {
	candidates := []string{path.Clean(glob)}
	if strings.ContainsAny(glob, "*?[{") {
		candidates = slices.DeleteFunc(slices.Clone(w.Files), func(file string) bool {
			return !Match([]string{glob}, file)
		})
	}
	for _, name := range candidates {
		if _, err := w.Lstat(name); err == nil {
			return true, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return false, fmt.Errorf("look for %s: %w", glob, err)
		}
	}
	return false, nil
}
