package jvm

import (
	_ "embed"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/proof"
)

var (
	//go:embed before.sh
	before string
	//go:embed after.sh
	after string
	//go:embed tests.gradle
	gradleScript string
)

var reporter = ecosystem.Reporter{
	Files: map[string]string{"tests.gradle": gradleScript}, Before: before, After: after, Unbuilt: unbuiltModules,
}

func isMaven(args []string) bool {
	return len(args) > 0 && slices.Contains([]string{"mvn", "mvnw"}, path.Base(args[0]))
}

var javaName = regexp.MustCompile(`^[\pL\pN_$.]+$`)

// narrowMaven ends each method's name with a star, since JUnit 4 puts its parameters there.
func narrowMaven(args []string, _ string, tests ecosystem.Selection) ([]string, bool) {
	if !tests.AllDeclared() || ecosystem.HasFlag(args, "-Dtest") {
		return args, false
	}
	methods := map[string][]string{}
	for _, t := range tests {
		if !javaName.MatchString(t.Suite) || !javaName.MatchString(t.Declared) {
			return args, false
		}
		methods[t.Suite] = append(methods[t.Suite], t.Declared+"*")
	}
	var classes []string
	for _, class := range slices.Sorted(maps.Keys(methods)) {
		slices.Sort(methods[class])
		classes = append(classes, class+"#"+strings.Join(slices.Compact(methods[class]), "+"))
	}
	return withTests(args, classes), true
}

// onlyClasses takes in the classes that are nested in each, too.
func onlyClasses(args []string, tests ecosystem.Selection) ([]string, bool) {
	var classes []string
	for _, file := range tests.Files() {
		class := strings.TrimSuffix(file, path.Ext(file))
		if !javaName.MatchString(class) || ecosystem.HasFlag(args, "-Dtest") {
			return args, false
		}
		classes = append(classes, class, class+"$*")
	}
	return withTests(args, classes), true
}

func withTests(args, patterns []string) []string {
	return slices.Concat(args, []string{
		"-Dtest=" + strings.Join(patterns, ","), "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false",
	})
}

var forkDied = regexp.MustCompile(`(?m)^\[ERROR\].*(?:forked VM terminated without properly saying goodbye|There was a timeout in the fork)`)

func stoppedEarly(tail []byte) string {
	if forkDied.Match(tail) {
		return "the JVM that ran the tests ended before the last of them"
	}
	return ""
}

var (
	moduleFailed = regexp.MustCompile(`^\[ERROR\] Failed to execute goal (?:\S+ \(.*?\) )?on project ([^\s:]+): `)
	// A failure of these plugins is one of tests, which their reports show.
	testPlugin    = regexp.MustCompile(`goal \S+:maven-(?:surefire|failsafe)-plugin:.*There (?:are|were) test failures`)
	compilerFails = regexp.MustCompile(`Compilation failure`)
)

// unbuiltModules lists the modules at which Maven gave up. Its log does not say which tests went with one that does
// not compile.
func unbuiltModules(log []byte) []report.Broken {
	const maxModules = 100
	var modules []report.Broken
	inFailure := false
	for line := range report.Lines(log) {
		if m := moduleFailed.FindStringSubmatch(line); m != nil {
			inFailure = !testPlugin.MatchString(line) && len(modules) < maxModules
			if inFailure {
				modules = append(modules, report.Broken{Name: m[1], Status: proof.NoBuild, Anywhere: compilerFails.MatchString(line)})
			}
		}
		if inFailure {
			report.Keep(&modules[len(modules)-1].Output, strings.TrimPrefix(line, "[ERROR] "))
			inFailure = !strings.Contains(line, "-> [Help ")
		}
	}
	return modules
}
