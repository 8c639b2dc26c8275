package ruby

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

//go:embed install.rb
var install string

// minitestFiles is a glob for Ruby as well as for detection.
const minitestFiles = "{test,spec}/**/{test_*,*_test,spec_*,*_spec}.rb"

// loadTests does the work of Rake's test task, since a Rakefile tends to need gems that the tests do not.
const loadTests = `Dir["` + minitestFiles + `"].grep_v(%r{/(fixtures|dummy|support)/|_helper\.rb\z}).sort.each { |file| require "./#{file}" }`

func detect(f ecosystem.Folder) *ecosystem.Project {
	hasGemfile, hasTests := f.Has("Gemfile", "gems.rb"), f.Holds(minitestFiles)
	if !hasGemfile && !hasTests {
		return nil
	}
	p := &ecosystem.Project{Incidental: !hasTests}
	var bundled []string
	if hasGemfile {
		bundled = []string{"bundle", "exec"}
		p.Litter = []string{f.Anchored(".bundle/"), f.Anchored("Gemfile.lock"), f.Anchored(".errand.Gemfile*")}
		p.Download = []policy.Command{{Run: []string{"ruby", "-e", install}}}
	}
	switch {
	case !hasTests:
	case usesRSpec(f):
		p.Test = &policy.Command{Run: slices.Concat(bundled, []string{"ruby", "-S", "rspec"})} // whichever Ruby the script names
	case f.Has("config.ru") && f.Holds("config/application.rb"):
		p.Test = &policy.Command{Run: slices.Concat(bundled, []string{"ruby", "bin/rails", "test"})}
	default:
		p.Test = &policy.Command{Run: slices.Concat(bundled, []string{"ruby", "-Ilib", "-Itest", "-Ispec", "-e", loadTests})}
	}
	return p
}

// usesRSpec tells its specs from minitest's, which have the same names.
func usesRSpec(f ecosystem.Folder) bool {
	manifests := f.Read("Gemfile") + f.Read("Rakefile")
	isMinitest := strings.Contains(manifests, "minitest") || strings.Contains(manifests, "rake/testtask")
	return f.Holds("spec/**/*_spec.rb") && (f.Has(".rspec") || strings.Contains(manifests, "rspec") || !isMinitest)
}
