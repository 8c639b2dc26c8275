package c

import (
	_ "embed"
	"regexp"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

//go:embed configure.sh
var configureScript string

// detect takes the first build that has tests, from the one that tells most about them down.
func detect(f ecosystem.Folder) *ecosystem.Project {
	for _, build := range []func(ecosystem.Folder) *ecosystem.Project{withCMake, withMeson, withAutotools, withMake} {
		if p := build(f); p != nil && holdsSources(f) {
			return p
		}
	}
	return nil
}

func holdsSources(f ecosystem.Folder) bool {
	return slices.ContainsFunc([]string{"c", "cpp", "cc", "cxx"}, func(extension string) bool { return f.Holds("**/*." + extension) })
}

func shell(script, name string, args ...string) policy.Command {
	return policy.Command{Run: append([]string{"sh", "-c", script, name}, args...)}
}

// warmUp builds in set-up. What does not compile is for the checks to report.
func warmUp(build string, args ...string) policy.Command {
	return shell(build+" || :", "build", args...)
}

var (
	cmakeProject = regexp.MustCompile(`(?im)^\s*project\s*\(`)
	cmakeTests   = regexp.MustCompile(`(?i)\benable_testing\s*\(|\binclude\s*\(\s*CTest\b|\badd_subdirectory\s*\(\s*\S*test`)
	cmakeOption  = regexp.MustCompile(`(?im)^\s*\w*option\s*\(\s*(\w+)`)
	mesonProject = regexp.MustCompile(`(?m)^\s*project\s*\(`)
	mesonTests   = regexp.MustCompile(`\btest\s*\(|\bsubdir\s*\(\s*'[^']*test`)
	mesonOption  = regexp.MustCompile(`\boption\s*\(\s*'([\w-]+)'\s*,[^)]*?\btype\s*:\s*'(boolean|feature)'`)
	// testSwitch matches the options that turn the usual tests on, and not those of some special kind.
	testSwitch = regexp.MustCompile(`(?i)^(?:[a-z0-9]+[_-]){0,3}(?:build|enable|with)?(?:unit_?)?test(?:s|ing)?$`)
	unusual    = regexp.MustCompile(`(?i)(?:^|[_-])(?:no|disable|skip|without|install(?:ed)?|use|system|external|download|only|cuda|gpu|` +
		`fuzz\w*|perf\w*|bench\w*|stress|slow|long|extra|network|online|integration|valgrind|coverage|module|all|run)[_-]`)
)

func isTestSwitch(name string) bool {
	return testSwitch.MatchString(name) && !unusual.MatchString(name)
}

// newBuild empties a build folder, and has CMake compile there through ccache if the sandbox has that. Meson does so by itself.
const newBuild = `rm -rf "$1" && mkdir -p "$1" || exit
ccache=$(command -v ccache) || exit 0
printf 'CMAKE_%s_COMPILER_LAUNCHER:STRING=%s\n' C "$ccache" CXX "$ccache" >"$1/CMakeCache.txt"`

func withCMake(f ecosystem.Folder) *ecosystem.Project {
	text := f.Read("CMakeLists.txt")
	if !cmakeProject.MatchString(text) || !cmakeTests.MatchString(text) {
		return nil
	}
	dir := f.Output("build")
	// Debug keeps assert on, and compiles fastest. A library of the sandbox's stands in for one that would be downloaded.
	configure := []string{
		"cmake", "-S", ".", "-B", dir, "--no-warn-unused-cli", "-DCMAKE_BUILD_TYPE=Debug", "-DBUILD_TESTING=ON",
		"-DFETCHCONTENT_TRY_FIND_PACKAGE_MODE=ALWAYS",
	}
	for _, m := range cmakeOption.FindAllStringSubmatch(text, -1) {
		if flag := "-D" + m[1] + "=ON"; isTestSwitch(m[1]) && !slices.Contains(configure, flag) {
			configure = append(configure, flag)
		}
	}
	const build = `cmake --build "$1" --parallel "$(nproc)"`
	return &ecosystem.Project{
		Prepare: []policy.Command{shell(newBuild, "new-build", dir), {Run: configure}, warmUp(build, dir)},
		Test:    new(shell(build+` && cd "$1" && shift && ctest --output-on-failure "$@"`, "ctest", dir)),
	}
}

func withMeson(f ecosystem.Folder) *ecosystem.Project {
	text := f.Read("meson.build")
	if !mesonProject.MatchString(text) || !mesonTests.MatchString(text) {
		return nil
	}
	dir := f.Output("build")
	configure := []string{"meson", "setup", dir}
	for _, m := range mesonOption.FindAllStringSubmatch(f.Read("meson_options.txt")+f.Read("meson.options"), -1) {
		if isTestSwitch(m[1]) {
			configure = append(configure, "-D"+m[1]+"="+map[string]string{"boolean": "true", "feature": "enabled"}[m[2]])
		}
	}
	return &ecosystem.Project{
		Prepare: []policy.Command{{Run: []string{"rm", "-rf", dir}}, {Run: configure}, warmUp(`meson compile -C "$1"`, dir)},
		Test:    &policy.Command{Run: []string{"meson", "test", "-C", dir, "--print-errorlogs"}},
	}
}

// These builds write beside the sources. What set-up makes is hidden anyway, so this is for the files that come later.
var objectFiles = []string{"*.o", "*.lo", "*.la", "*.a", "*.so", "*.so.*", "*.gcda", "*.gcno", "a.out"}

func withAutotools(f ecosystem.Folder) *ecosystem.Project {
	if !f.Has("configure.ac", "configure.in", "configure") || f.Has(otherManifests...) {
		return nil
	}
	p := &ecosystem.Project{Litter: objectFiles}
	if f.Has("Makefile.am") {
		p.Prepare = []policy.Command{shell(configureScript, "configure"), warmUp(`make -j"$(nproc)" check TESTS=`)}
		p.Test = &policy.Command{Run: slices.Clone(automakeCheck)}
		return p
	}
	rule := testRuleIn(f.Read("Makefile.in") + f.Read("Makefile"))
	if rule == "" {
		return nil
	}
	p.Prepare = []policy.Command{shell(configureScript, "configure"), warmUp(`make -j"$(nproc)"`)}
	p.Test = &policy.Command{Run: []string{"make", rule}}
	return p
}

// otherManifests mark projects whose Makefile most likely calls their own toolchain, and whose C is a part of them.
var otherManifests = []string{"go.mod", "Cargo.toml", "setup.py", "pyproject.toml", "Gemfile", "pom.xml", "binding.gyp"}

func withMake(f ecosystem.Folder) *ecosystem.Project {
	rule := testRuleIn(f.Read("GNUmakefile") + "\n" + f.Read("makefile") + "\n" + f.Read("Makefile"))
	if rule == "" || f.Has(otherManifests...) {
		return nil
	}
	return &ecosystem.Project{Litter: objectFiles, Test: &policy.Command{Run: []string{"make", rule}}}
}

var makeTargets = regexp.MustCompile(`(?m)^(?:[\w-]+ +)*(test|check)(?: +[\w-]+)* *::?(?:[^=:]|$)`)

func testRuleIn(makefile string) string {
	var rules []string
	for _, m := range makeTargets.FindAllStringSubmatch(makefile, -1) {
		rules = append(rules, m[1])
	}
	for _, rule := range []string{"test", "check"} {
		if slices.Contains(rules, rule) {
			return rule
		}
	}
	return ""
}
