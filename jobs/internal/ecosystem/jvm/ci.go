package jvm

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var workflows = ecosystem.CI{
	Actions: map[string]ecosystem.Action{
		"actions/setup-java":          {Toolchain: "java", Version: "java-version"},
		"stcarolas/setup-maven":       {Toolchain: "maven", Version: "maven-version"},
		"gradle/gradle-build-action":  {Toolchain: "gradle", Version: "gradle-version", Script: "gradle {arguments}"},
		"gradle/actions/setup-gradle": {Toolchain: "gradle", Version: "gradle-version", Script: "gradle {arguments}"},
	},
	Read: readCall, Adopt: adopt,
	Variables: regexp.MustCompile(`^(?:(?:MAVEN|GRADLE|JAVA|JDK|_JAVA|DEVELOCITY|ORG_GRADLE_PROJECT)_\w+)$`),
}

var (
	mavenTests  = regexp.MustCompile(`^(?:test|package|verify|install|integration-test)$`)
	mavenLints  = regexp.MustCompile(`^(?:checkstyle|spotless|fmt|ktlint|pmd|spring-javaformat):(?:check|validate)$`)
	gradleTests = regexp.MustCompile(`^(?:[\w:-]*:)?(?:test|check|build|allTests|jvmTest|test\w+UnitTest)$`)
	gradleLints = regexp.MustCompile(`^(?:spotlessCheck|ktlintCheck|detekt|checkstyleMain|lintKotlin|ktfmtCheck)$`)
	skipsTests  = regexp.MustCompile(`(?:^| )(?:-D(?:skipTests|maven\.test\.skip)(?:=true)?|(?:-x|--exclude-task) test)(?: |$)`)
	sendsOut    = regexp.MustCompile(`(?i)^[\w:.-]*(?:deploy|publish|release:|upload)`)
	// eases matches the properties that leave some plugin's work out. It may need a network, or a tool that only CI has.
	eases = regexp.MustCompile(`^-D(?:[\w.-]+\.skip|skipITs)(?:=true)?$`)
)

func readCall(f ecosystem.Folder, c script.Call) ecosystem.Reading {
	program, args := strings.TrimSuffix(path.Base(c.Args[0]), "w"), c.Args[1:]
	if program != "mvn" && program != "gradle" || slices.ContainsFunc(args, sendsOut.MatchString) {
		return ecosystem.Reading{}
	}
	tests, lints := mavenTests, mavenLints
	if program == "gradle" {
		tests, lints = gradleTests, gradleLints
	}
	if slices.ContainsFunc(args, tests.MatchString) && !skipsTests.MatchString(strings.Join(args, " ")) {
		partial := c.Dir != "." || ecosystem.HasFlag(args, "-pl", "--projects", "-Dtest", "--tests")
		return ecosystem.Reading{Purpose: ecosystem.Test, Name: program, Run: args, Partial: partial}
	}
	goals := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !lints.MatchString(arg) })
	if len(goals) == 0 {
		return ecosystem.Reading{}
	}
	// The linter is run once in set-up, which downloads it.
	p := mavenProject(append([]string{"mvn", "--batch-mode"}, goals...))
	if program == "gradle" {
		p = gradleProject(f)
		p.Test.Run = append(slices.DeleteFunc(p.Test.Run, tests.MatchString), goals...)
		p.Download[0].Run = append(slices.DeleteFunc(p.Download[0].Run, tests.MatchString), goals...)
	}
	name, _, _ := strings.Cut(strings.TrimSuffix(goals[0], "Check"), ":")
	return ecosystem.Reading{Purpose: ecosystem.Lint, Name: name, Run: p.Test.Run, Needs: p.Download[0].Run}
}

// adopt keeps to the tests. The later phases that CI asks for build documents and archives, which prove nothing.
func adopt(f ecosystem.Folder, p *ecosystem.Project, _, tests []ecosystem.Step) {
	if len(tests) == 0 {
		return
	}
	test := ecosystem.Fullest(tests)
	if test.Call.Dir != "." || f.Has("pom.xml") != (test.Name == "mvn") {
		return
	}
	more := slices.DeleteFunc(slices.Clone(test.Run), func(arg string) bool { return !eases.MatchString(arg) || strings.Contains(arg, "test") })
	modules, _ := ecosystem.Options(test.Run, map[string]bool{"-pl": true, "--projects": true})
	for _, option := range modules {
		if _, list, _ := strings.Cut(option, "="); leftOutModules.MatchString(list) {
			more = append(more, "--projects="+list)
		}
	}
	p.Test.From = test.From
	p.Test.Run = slices.Concat(p.Test.Run, more)
	p.Download[0].Run = slices.Concat(p.Download[0].Run, more)
}

var leftOutModules = regexp.MustCompile(`^![\w:./-]+(?:,![\w:./-]+)*$`)
