package ecosystem

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/policy"
)

// CI tells what the steps of a repository's workflows mean for this ecosystem.
//
// A workflow is written for a machine with root and a network, so no step is run merely because it is there. The
// project is first detected from its manifests, which gives commands that work in a sandbox. CI then says what those
// cannot: which flags, variables and further packages the tests need, what is built before them, and which linters
// run. A call that no ecosystem reads is passed over.
type CI struct {
	// Actions are other repositories' actions, by "owner/name" in lower case.
	Actions map[string]Action
	// Read says what a call is for. The folder is that of the nearest project of this ecosystem at or above the call,
	// or else the call's own. The call's Dir starts from that folder.
	Read func(Folder, script.Call) Reading
	// Adopt changes a detected project to test as a job does. It is given that job's calls which install or test.
	Adopt func(f Folder, p *Project, installs, tests []Step)
	// BuildFiles are named as the origin of the detected commands in a folder that has none of the Manifests.
	BuildFiles []string
	// Variables matches the names of those that are not taken from a workflow, since they would lead its tools to
	// another registry or installation, or would fail the build for what a newer compiler says.
	Variables *regexp.Regexp
}

// Action sets a toolchain up, or stands for a command, or both.
type Action struct {
	// Toolchain is the name of the one whose version is in the input Version, or in the file that Version+"-file" names.
	Toolchain, Version string
	// RefIsVersion lets what follows the @ stand for that input, where it is a version or a channel.
	RefIsVersion bool
	// Script is what it runs. "{name}" stands for an input, and "{name=text}" for one with a default.
	Script string
}

// Purpose is what a call is for.
type Purpose int

// The purposes. A Build is something that the tests need done, and that their own command does not do. Any other
// building counts as an Install, which is never run unless Adopt makes something of it.
const (
	Other Purpose = iota
	Install
	Build
	Lint
	Test
)

// Reading is what an ecosystem makes of a call.
type Reading struct {
	Purpose Purpose
	// Run is the call in a form for the sandbox. That of a Build or a Lint becomes a check. Any other is for Adopt.
	Run []string
	// Name is a linter's, for the name of its check.
	Name string
	// Needs is the download, if any, without which a linter cannot run.
	Needs []string
	// Partial marks a call that runs only some of the project's tests, or runs them in some special way.
	Partial bool
	// Script has the commands that the call stands for, as in a task runner's file. They are read in its place.
	Script string
	// Reaches has the commands that a call which is taken as a whole may run. They are only searched for one that publishes.
	Reaches string
}

// Step is a call with its reading, and the place in a workflow that it came from.
type Step struct {
	Call script.Call
	Reading
	From string
	// Equipped is set if its job installs libraries as root, or a preview of a compiler. What the step turns on may need those.
	Equipped bool
}

// Command returns a command that says it came from the step.
func (s Step) Command(run ...string) policy.Command { return policy.Command{Run: run, From: s.From} }

// Publishes matches a command line that sends something out of a job, which is never run.
var Publishes = regexp.MustCompile(`(?i)(?:^|[\s:/"'}])(?:publish[\w-]*|deploy[\w-]*|release(?:[:-][\w:-]+)?|semantic-release|goreleaser|twine|` +
	`gh-pages|gh-deploy|upload\w*|push)(?:\.\w+)?(?:$|[\s:"'])`)

// These tell the purpose of a script or a rule of the repository's own, by its name.
var (
	TestName  = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:(?:run|unit|rich)?tests?|specs?|cibuild)(?:$|[^a-z])`)
	BuildName = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:gen|generate|codegen|prepare|fixtures?|setup|bootstrap|build|compile|all|init|seed|migrate)(?:$|[^a-z])`)
)

// Options picks some options out of a call's arguments. The keys are their names, and a value is true for one that
// takes a value, which is joined to it with "=". The second result has all other arguments.
func Options(args []string, wanted map[string]bool) (picked, rest []string) {
	for i := 0; i < len(args); i++ {
		name, _, joined := strings.Cut(args[i], "=")
		switch takesValue, found := wanted[name]; {
		case !found:
			rest = append(rest, args[i])
		case !takesValue || joined:
			picked = append(picked, args[i])
		// A value that was unknown has been left out of the call, so the next word may be another option.
		case i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			picked = append(picked, name+"="+args[i+1])
			i++
		}
	}
	return picked, rest
}

// Fullest returns the first of some steps that is not partial, or else the first. There must be one.
func Fullest(steps []Step) Step {
	return steps[max(0, slices.IndexFunc(steps, func(s Step) bool { return !s.Partial }))]
}

// ForShell returns Run, under a shell if that has globs to expand.
func (s Step) ForShell() []string {
	if s.Call.Globs && s.Run[0] != "sh" {
		return []string{"sh", "-c", script.Line(s.Run)}
	}
	return s.Run
}
