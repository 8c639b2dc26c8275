package ruby

import (
	"path"
	"regexp"
	"slices"

	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var workflows = ecosystem.CI{
	Actions: map[string]ecosystem.Action{
		"ruby/setup-ruby":    {Toolchain: "ruby", Version: "ruby-version"},
		"actions/setup-ruby": {Toolchain: "ruby", Version: "ruby-version"},
	},
	Read: readCall, Adopt: adopt,
	Variables: regexp.MustCompile(`^(?:(?:BUNDLE|GEM)_\w+|RUBYOPT|RUBYLIB|COVERAGE)$`),
}

var (
	testTask  = regexp.MustCompile(`^(?:test|spec|default|ci)(?:$|:)`)
	buildTask = regexp.MustCompile(`^(?:compile|db:(?:create|setup|prepare|migrate|schema:load|test:prepare)|assets:precompile)$`)
)

func readCall(f ecosystem.Folder, c script.Call) ecosystem.Reading {
	args := c.Args
	if len(args) > 2 && path.Base(args[0]) == "bundle" && args[1] == "exec" {
		args = args[2:]
	}
	program, args := path.Base(args[0]), args[1:]
	call := func(args ...string) []string {
		if program == "rails" {
			return append([]string{"bundle", "exec", "ruby", "bin/rails"}, args...)
		} else if f.Has("Gemfile", "gems.rb") {
			return append([]string{"bundle", "exec", program}, args...)
		}
		return append([]string{program}, args...)
	}
	isTask := program == "rake" || program == "rails"
	builds := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !buildTask.MatchString(arg) })
	switch {
	case isTask && slices.ContainsFunc(args, ecosystem.Publishes.MatchString):
	case program == "rspec", isTask && (len(args) == 0 || slices.ContainsFunc(args, testTask.MatchString)):
		r := ecosystem.Reading{Purpose: ecosystem.Test, Name: program, Run: call(args...), Partial: c.Dir != "." || slices.Contains(args, "test:system")}
		if len(builds) > 0 {
			r.Script = script.Line(call(builds...))
		}
		return r
	case isTask && len(builds) > 0:
		return ecosystem.Reading{Purpose: ecosystem.Build, Run: call(builds...)}
	case program == "rake" && len(args) == 1 && args[0] == "rubocop":
		return ecosystem.Reading{Script: "rubocop"}
	case program == "rubocop" || program == "standardrb" || program == "srb" || program == "steep":
		return ecosystem.Reading{Purpose: ecosystem.Lint, Name: program, Run: call(args...)}
	}
	return ecosystem.Reading{}
}

// adopt takes CI's own call only where the manifests gave none: a Rakefile tends to need gems that the tests do not.
func adopt(_ ecosystem.Folder, p *ecosystem.Project, _, tests []ecosystem.Step) {
	if len(tests) == 0 {
		return
	}
	switch test := ecosystem.Fullest(tests); {
	case test.Call.Dir != ".":
	case p.Test == nil:
		p.Test = new(test.Command(test.Run...))
	case test.Name == "rspec" && slices.Contains(p.Test.Run, "rspec"):
		options, _ := ecosystem.Options(test.Run, map[string]bool{"--exclude-pattern": true, "--require": true})
		p.Test.Run = append(p.Test.Run, options...)
		p.Test.From = test.From
	}
}
