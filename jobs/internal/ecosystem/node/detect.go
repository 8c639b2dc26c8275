package node

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

type packageFile struct {
	Name            string            `json:"name"`
	Workspaces      json.RawMessage   `json:"workspaces"`
	PackageManager  string            `json:"packageManager"`
	Scripts         map[string]string `json:"scripts"`
	DevDependencies map[string]string `json:"devDependencies"`
}

func memberName(text string) string {
	var manifest packageFile
	_ = json.Unmarshal([]byte(text), &manifest) // one that cannot be read has none
	return manifest.Name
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
	manager := runTests()[0]
	switch {
	case script != "" && !strings.Contains(script, "no test specified"):
		p.Test = &policy.Command{Run: runTests()}
		p.Coverage = coverage(f, manifest, script, runTests)
	case !slices.ContainsFunc([]string{"js", "jsx", "mjs", "cjs", "ts", "tsx"}, func(extension string) bool {
		return f.Holds("**/*{test,spec}."+extension, "**/{test,tests,__tests__}/**/*."+extension)
	}):
	case manifest.Workspaces != nil || f.Has("pnpm-workspace.yaml"):
		p.Test = &policy.Command{Run: everyMember(f, manager)}
	case manager == "bun":
		p.Test = &policy.Command{Run: []string{"bun", "test"}}
	}
	p.Incidental = p.Test == nil
	for _, c := range []*policy.Command{p.Test, p.Coverage} {
		if c != nil {
			c.Env = map[string]string{"CI": "true"} // no runner watches for changes, or writes new snapshots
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
	case manager == "bun" || manager == "" && f.Has("bun.lock", "bun.lockb") && !f.Has("package-lock.json", "yarn.lock"):
		manager = "bun"
		install = []string{"bun", "install", "--no-save"}
		if f.Has("bun.lock", "bun.lockb") {
			install[2] = "--frozen-lockfile"
		}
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
		if manager == "bun" { // whose "test" is its own runner
			return slices.Concat([]string{"bun", "run", "test"}, args)
		}
		return slices.Concat([]string{manager, "test"}, args)
	}
}

func withoutScripts(args []string) []string {
	if len(args) < 2 || !slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, args[0]) || args[1] != "install" && args[1] != "ci" {
		return nil
	}
	if ecosystem.HasFlag(args, "--immutable", "--no-immutable") { // Yarn 2 and later
		return append(slices.Clone(args), "--mode=skip-build")
	}
	return append(slices.Clone(args), "--ignore-scripts")
}

var (
	// takesOwnFiles matches what makes an install run the project's own code, or copy its files.
	takesOwnFiles = regexp.MustCompile(`"(?:(?:pre|post)?(?:install|prepare)|prepublish|dependencies|workspaces)"\s*:\s*["\[]|"workspaces"|"(?:file|link|portal):|:\s*"\.\.?/[^".]*"`)
	isProgram     = regexp.MustCompile(`\.[cm]?[jt]sx?$`)
	isLocal       = regexp.MustCompile(`^(?:\.|/|file:|--(?:prefix|dir|cwd)\b|-C$)`)
)

func installsWithout(f ecosystem.Folder, args []string, testFile string) bool {
	return withoutScripts(args) != nil && isProgram.MatchString(testFile) && !takesOwnFiles.MatchString(f.Read("package.json")) &&
		!f.Has("pnpm-workspace.yaml", ".pnpmfile.cjs", "binding.gyp") &&
		!slices.ContainsFunc(args, func(arg string) bool { return isLocal.MatchString(arg) && !strings.HasPrefix(arg, sandbox.Home) })
}

var nodeRunner = regexp.MustCompile(`((?:^|\s)(?:node|tsx)\s(?:[^;&|<>]*\s)?--test)((?:\s[^;&|<>]*)?)$`)

// everyMember runs the test script of each member of a workspace that has one.
func everyMember(f ecosystem.Folder, manager string) []string {
	switch {
	case manager == "pnpm":
		return []string{"pnpm", "--recursive", "--if-present", "run", "test"}
	case manager == "bun":
		return []string{"bun", "run", "--filter=*", "test"}
	case manager == "yarn" && f.Has(".yarnrc.yml"):
		return []string{"yarn", "workspaces", "foreach", "--all", "run", "test"}
	}
	return []string{"npm", "test", "--workspaces", "--if-present"} // Yarn 1 would fail at a member with no such script.
}

// coverage asks a runner that ends the script to measure it, or returns nil.
func coverage(f ecosystem.Folder, manifest packageFile, script string, runTests func(...string) []string) *policy.Command {
	dir := f.Output("coverage")
	lcov := &policy.Coverage{Format: policy.CoverageLCOV, File: dir + "/lcov.info"}
	hasProvider := manifest.DevDependencies["@vitest/coverage-v8"]+manifest.DevDependencies["@vitest/coverage-istanbul"] != ""
	var run []string
	switch runner := runnerOf(script); {
	case nodeRunner.MatchString(script) && !strings.Contains(script, "--test-reporter"):
		// Node takes no options after the names of files, so these cannot be passed as arguments.
		lcov.File = f.Output("lcov.info")
		flags := " --experimental-test-coverage --test-reporter=lcov --test-reporter-destination=" + lcov.File
		run = []string{"sh", "-c", `PATH="$PWD/node_modules/.bin:$PATH"; ` + nodeRunner.ReplaceAllString(script, "${1}"+flags+"${2}")}
	case runner == "vitest" && hasProvider:
		run = runTests("--coverage.enabled", "--coverage.reportOnFailure", "--coverage.reporter=lcovonly", "--coverage.reportsDirectory="+dir)
	case runner == "jest":
		run = runTests("--coverage", "--coverageReporters=lcovonly", "--coverageDirectory="+dir)
	default:
		return nil
	}
	return &policy.Command{Run: run, Coverage: lcov}
}
