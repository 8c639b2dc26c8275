package node

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

//go:embed jest-junit.cjs
var jestReporter string

type packageFile struct {
	PackageManager  string            `json:"packageManager"`
	Scripts         map[string]string `json:"scripts"`
	DevDependencies map[string]string `json:"devDependencies"`
}

func detect(f ecosystem.Folder) *ecosystem.Project {
	if !f.Has("package.json") {
		return nil
	}
	// A manifest that cannot be read may be the very bug to fix. The package manager will say what is wrong with it.
	var manifest packageFile
	_ = json.Unmarshal([]byte(f.Read("package.json")), &manifest)

	p := &ecosystem.Project{Litter: []string{"node_modules/"}}
	runTests := chooseManager(p, f, manifest.PackageManager)
	script := strings.TrimSpace(manifest.Scripts["test"])
	if script == "" || strings.Contains(script, "no test specified") {
		p.Incidental = true
		return p
	}
	p.Test = &policy.Command{Run: runTests()}
	addReports(p, f, manifest, script, runTests)
	for _, c := range []*policy.Command{p.Test, p.Coverage} {
		if c != nil && c.Env == nil {
			c.Env = map[string]string{}
		}
		if c != nil {
			c.Env["CI"] = "true" // no runner watches for changes, or writes new snapshots
		}
	}
	return p
}

// chooseManager sets the download, and returns the way to run scripts.test with further arguments.
func chooseManager(p *ecosystem.Project, f ecosystem.Folder, declared string) func(args ...string) []string {
	manager, version, _ := strings.Cut(declared, "@")
	var install []string
	lockFlag := func(lockFile, with, without string) string {
		if f.Has(lockFile) {
			return with
		}
		return without
	}
	switch {
	case manager == "pnpm" || manager == "" && f.Has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		manager = "pnpm"
		// Left alone, pnpm keeps its store in the workspace when the home folder is another mount.
		install = []string{"pnpm", "install", lockFlag("pnpm-lock.yaml", "--frozen-lockfile", "--no-lockfile"),
			"--store-dir", sandbox.Home + "/.pnpm-store"}
	case manager == "yarn" || manager == "" && f.Has("yarn.lock") && !f.Has("package-lock.json"):
		manager = "yarn"
		install = []string{"yarn", "install", lockFlag("yarn.lock", "--frozen-lockfile", "--no-lockfile")}
		if f.Has(".yarnrc.yml") || version != "" && !strings.HasPrefix(version, "1.") {
			install = []string{"yarn", "install", lockFlag("yarn.lock", "--immutable", "--no-immutable")}
			p.Litter = append(p.Litter, ".pnp.*", "**/.yarn/install-state.gz", "**/.yarn/unplugged/", f.Anchored("yarn.lock"))
		}
	case f.Has("package-lock.json", "npm-shrinkwrap.json"):
		manager, install = "npm", []string{"npm", "ci", "--no-audit", "--no-fund"}
	default:
		manager, install = "npm", []string{"npm", "install", "--no-package-lock", "--no-audit", "--no-fund"}
	}
	p.Download = []policy.Command{{Run: install}}
	return func(args ...string) []string {
		if manager == "npm" && len(args) > 0 {
			return slices.Concat([]string{"npm", "test", "--"}, args)
		}
		return slices.Concat([]string{manager, "test"}, args)
	}
}

var nodeRunner = regexp.MustCompile(`((?:^|\s)(?:node|tsx)\s(?:[^;&|<>]*\s)?--test)((?:\s[^;&|<>]*)?)$`)

// addReports asks a runner that it recognises for per-test results and coverage.
func addReports(p *ecosystem.Project, f ecosystem.Folder, manifest packageFile, script string, runTests func(...string) []string) {
	report, coverageDir := f.Output("junit.xml"), f.Output("coverage")
	lcov := &policy.Coverage{Format: policy.CoverageLCOV, File: coverageDir + "/lcov.info"}
	junit := func(args ...string) *policy.Command {
		return &policy.Command{Run: runTests(args...), Report: policy.FormatJUnit, ReportFile: report}
	}
	runner := runnerOf(script)
	switch {
	case nodeRunner.MatchString(script) && !strings.Contains(script, "--test-reporter"):
		// Node takes no options after the names of files, so these cannot be passed as arguments.
		p.Test.Report = policy.FormatTAP
		p.Test.Env = map[string]string{"NODE_OPTIONS": "--test-reporter=tap"}
		lcov.File = f.Output("lcov.info")
		flags := " --experimental-test-coverage --test-reporter=lcov --test-reporter-destination=" + lcov.File
		measured := nodeRunner.ReplaceAllString(script, "${1}"+flags+"${2}")
		p.Coverage = &policy.Command{Run: []string{"sh", "-c", `PATH="$PWD/node_modules/.bin:$PATH"; ` + measured}, Coverage: lcov}
	case runner == "vitest":
		p.Test = junit("--reporter=default", "--reporter=junit", "--outputFile.junit="+report)
		if manifest.DevDependencies["@vitest/coverage-v8"]+manifest.DevDependencies["@vitest/coverage-istanbul"] != "" {
			run := runTests("--coverage.enabled", "--coverage.reportOnFailure", "--coverage.reporter=lcovonly",
				"--coverage.reportsDirectory="+coverageDir)
			p.Coverage = &policy.Command{Run: run, Coverage: lcov}
		}
	case runner == "jest":
		reporter := sandbox.Home + "/jest-junit.cjs"
		write := []string{"sh", "-c", `printf %s "$2" >"$1"`, "write-reporter", reporter, jestReporter}
		p.Prepare = []policy.Command{{Run: write}}
		p.Test = junit("--reporters=default", "--reporters="+reporter)
		p.Test.Env = map[string]string{"ERRAND_JUNIT_FILE": report}
		run := runTests("--coverage", "--coverageReporters=lcovonly", "--coverageDirectory="+coverageDir)
		p.Coverage = &policy.Command{Run: run, Coverage: lcov}
	case runner == "mocha":
		p.Test = junit("--reporter", "xunit", "--reporter-option", "output="+report)
	}
}
