package policy

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox/egress"
)

//go:embed scripts/jest-junit.cjs
var jestReporter string

type packageFile struct {
	PackageManager  string            `json:"packageManager"`
	Scripts         map[string]string `json:"scripts"`
	DevDependencies map[string]string `json:"devDependencies"`
}

func detectNode(f folder) *project {
	if !f.has("package.json") {
		return nil
	}
	// A manifest that cannot be read may be the very bug to fix. The package manager will say what is wrong with it.
	var manifest packageFile
	_ = json.Unmarshal([]byte(f.read("package.json")), &manifest)

	p := &project{preset: egress.NPM, litter: []string{"node_modules/"}}
	runTests := p.chooseNodeManager(f, manifest.PackageManager)
	script := strings.TrimSpace(manifest.Scripts["test"])
	if script == "" || strings.Contains(script, "no test specified") {
		p.incidental = true
		return p
	}
	p.test = &Command{Run: runTests()}
	p.addNodeReports(f, manifest, script, runTests)
	for _, c := range []*Command{p.test, p.coverage} {
		if c != nil && c.Env == nil {
			c.Env = map[string]string{}
		}
		if c != nil {
			c.Env["CI"] = "true" // no runner watches for changes, or writes new snapshots
		}
	}
	return p
}

// chooseNodeManager sets the download, and returns the way to run scripts.test with further arguments.
func (p *project) chooseNodeManager(f folder, declared string) func(args ...string) []string {
	manager, version, _ := strings.Cut(declared, "@")
	var install []string
	lockFlag := func(lockFile, with, without string) string {
		if f.has(lockFile) {
			return with
		}
		return without
	}
	switch {
	case manager == "pnpm" || manager == "" && f.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		manager = "pnpm"
		// Left alone, pnpm keeps its store in the workspace when the home folder is another mount.
		install = []string{"pnpm", "install", lockFlag("pnpm-lock.yaml", "--frozen-lockfile", "--no-lockfile"),
			"--store-dir", homeDir + "/.pnpm-store"}
	case manager == "yarn" || manager == "" && f.has("yarn.lock") && !f.has("package-lock.json"):
		manager = "yarn"
		install = []string{"yarn", "install", lockFlag("yarn.lock", "--frozen-lockfile", "--no-lockfile")}
		if f.has(".yarnrc.yml") || version != "" && !strings.HasPrefix(version, "1.") {
			install = []string{"yarn", "install", lockFlag("yarn.lock", "--immutable", "--no-immutable")}
			p.litter = append(p.litter, ".pnp.*", "**/.yarn/install-state.gz", "**/.yarn/unplugged/", f.anchored("yarn.lock"))
		}
	case f.has("package-lock.json", "npm-shrinkwrap.json"):
		manager, install = "npm", []string{"npm", "ci", "--no-audit", "--no-fund"}
	default:
		manager, install = "npm", []string{"npm", "install", "--no-package-lock", "--no-audit", "--no-fund"}
	}
	p.download = []Command{{Run: install}}
	return func(args ...string) []string {
		if manager == "npm" && len(args) > 0 {
			return slices.Concat([]string{"npm", "test", "--"}, args)
		}
		return slices.Concat([]string{manager, "test"}, args)
	}
}

var (
	// lastRunner finds the runner only in a script's last command, which is the one that gets further arguments.
	lastRunner = regexp.MustCompile(`(?:^|[\s/])(vitest|jest|_?mocha)(?:\.m?js)?(?:\s[^;&|<>]*)?$`)
	nodeRunner = regexp.MustCompile(`((?:^|\s)(?:node|tsx)\s(?:[^;&|<>]*\s)?--test)((?:\s[^;&|<>]*)?)$`)
)

// addNodeReports asks a runner that it recognises for per-test results and coverage.
func (p *project) addNodeReports(f folder, manifest packageFile, script string, runTests func(...string) []string) {
	report, coverageDir := f.output("junit.xml"), f.output("coverage")
	lcov := &Coverage{Format: CoverageLCOV, File: coverageDir + "/lcov.info"}
	junit := func(args ...string) *Command {
		return &Command{Run: runTests(args...), Report: FormatJUnit, ReportFile: report}
	}
	runner := ""
	if match := lastRunner.FindStringSubmatch(script); match != nil {
		runner = strings.TrimPrefix(match[1], "_")
	}
	switch {
	case nodeRunner.MatchString(script) && !strings.Contains(script, "--test-reporter"):
		// Node takes no options after the names of files, so these cannot be passed as arguments.
		p.test.Report, p.test.Env = FormatTAP, map[string]string{"NODE_OPTIONS": "--test-reporter=tap"}
		lcov.File = f.output("lcov.info")
		flags := " --experimental-test-coverage --test-reporter=lcov --test-reporter-destination=" + lcov.File
		measured := nodeRunner.ReplaceAllString(script, "${1}"+flags+"${2}")
		p.coverage = &Command{Run: []string{"sh", "-c", `PATH="$PWD/node_modules/.bin:$PATH"; ` + measured}, Coverage: lcov}
	case runner == "vitest":
		p.test = junit("--reporter=default", "--reporter=junit", "--outputFile.junit="+report)
		if manifest.DevDependencies["@vitest/coverage-v8"]+manifest.DevDependencies["@vitest/coverage-istanbul"] != "" {
			run := runTests("--coverage.enabled", "--coverage.reportOnFailure", "--coverage.reporter=lcovonly",
				"--coverage.reportsDirectory="+coverageDir)
			p.coverage = &Command{Run: run, Coverage: lcov}
		}
	case runner == "jest":
		reporter := homeDir + "/jest-junit.cjs"
		write := []string{"sh", "-c", `printf %s "$2" >"$1"`, "write-reporter", reporter, jestReporter}
		p.prepare = []Command{{Run: write}}
		p.test = junit("--reporters=default", "--reporters="+reporter)
		p.test.Env = map[string]string{"ERRAND_JUNIT_FILE": report}
		run := runTests("--coverage", "--coverageReporters=lcovonly", "--coverageDirectory="+coverageDir)
		p.coverage = &Command{Run: run, Coverage: lcov}
	case runner == "mocha":
		p.test = junit("--reporter", "xunit", "--reporter-option", "output="+report)
	}
}
