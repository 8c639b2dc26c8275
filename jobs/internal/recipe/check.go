package recipe

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

// A workflow may have any number of steps, and each check costs time on both sides of a change.
const (
	maxBuilds    = 6
	maxLinters   = 6
	optionalTime = 10 * time.Minute
)

// check makes an optional check of a step, or nothing of one that cannot be run as it stands.
func (f *finder) check(name string, p *project, s step) []policy.Command {
	folder, exists := f.root.At(s.dir)
	if len(s.Run) == 0 || !exists || s.Call.Partial || s.Call.Maybe {
		return nil
	}
	c := s.Command(s.ForShell()...)
	c.Name = name
	c.Check = true
	c.Timeout = optionalTime
	if folder.Dir() != "." {
		c.Dir = folder.Dir()
	}
	var own map[string]string
	if p != nil && p.Test != nil && s.ecosystem != nil {
		own = p.Test.Env
	}
	c.Env = f.environment(s.Call.Env, own)
	if p != nil {
		c.When = p.when(nil)
	}
	return []policy.Command{c}
}

// linters returns those that ordinary jobs run, and adds to the recipe what they need.
func (f *finder) linters(r *policy.Recipe) (linters []policy.Command) {
	seen := map[string]bool{}
	for _, j := range f.jobs {
		for _, s := range j.steps {
			p := f.owner(s.ecosystem, s.dir)
			name := linterName(s.Name)
			if s.Purpose != ecosystem.Lint || j.isSpecial() || seen[s.dir+" "+name] || len(linters) == maxLinters ||
				s.ecosystem != nil && p == nil {
				continue
			}
			for _, c := range f.check(name, p, s) {
				seen[s.dir+" "+name] = true
				c.Aside = true
				linters = append(linters, c)
				r.Toolchains = addToolchains(r.Toolchains, slices.DeleteFunc(f.toolchains(j), func(t policy.Toolchain) bool { return t.Name != s.Name }))
				if s.Needs != nil {
					download := p.Downloading(s.Command(s.Needs...))
					download.Aside = true
					r.LinterSetup = distinct(append(r.LinterSetup, download))
				}
			}
		}
	}
	return linters
}

// A name with one of the first words would be taken for that of a test command.
var notForName = regexp.MustCompile(`(?i)tests?|specs?|\blint\b|[^a-z0-9]+`)

func linterName(name string) string {
	words := strings.Fields(notForName.ReplaceAllString(name[:min(len(name), 40)], " "))
	return strings.Join(append([]string{"lint"}, words...), "-")
}

// numbered makes the names distinct.
func numbered(commands []policy.Command) []policy.Command {
	taken := map[string]bool{}
	for i, c := range commands {
		for n := 2; taken[commands[i].Name]; n++ {
			commands[i].Name = fmt.Sprintf("%.60s-%d", c.Name, n)
		}
		taken[commands[i].Name] = true
	}
	return commands
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// ofTheMachine matches the variables that are the sandbox's to set, those of GitHub's machine, and those that
	// would put colours into a log that has to be read.
	ofTheMachine = regexp.MustCompile(`(?i)^(?:PATH|HOME|USER|SHELL|PWD|TMPDIR|TERM|CI|ENV|BASH_ENV|CC|CXX|LD_\w+|SSL_CERT_\w+|\w*_PROXY|XDG_\w+|` +
		`(?:GITHUB|GH|GIT|ACTIONS|RUNNER|ERRAND|CODECOV|COVERALLS|SCCACHE|CCACHE)_\w+|\w*COLOU?RS?(?:_FORCE)?)$`)
	// onTheMachine matches a path that only GitHub's machine has.
	onTheMachine = regexp.MustCompile(`(?:^|[:= ])(?:~|\$|/home/|/opt/|/root/)`)
)

// environment returns those of a step's variables that suit a sandbox, below a command's own.
func (f *finder) environment(given, own map[string]string) map[string]string {
	env := map[string]string{}
	for name, value := range given {
		unfit := ofTheMachine.MatchString(name) || onTheMachine.MatchString(value) || slices.ContainsFunc(f.ecosystems, func(e *ecosystem.Ecosystem) bool {
			return e.CI.Variables != nil && e.CI.Variables.MatchString(name)
		})
		if !unfit && variableName.MatchString(name) && isPlain(value) {
			env[name] = value
		}
	}
	maps.Copy(env, own)
	if len(env) == 0 {
		return nil
	}
	return env
}
