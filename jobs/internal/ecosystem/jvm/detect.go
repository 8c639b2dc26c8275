package jvm

import (
	_ "embed"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

var (
	//go:embed maven-download.sh
	mavenDownload string
	//go:embed gradle-download.sh
	gradleDownload string
)

var mavenTest = []string{"mvn", "--batch-mode", "--fail-at-end", "test"}

// detect prefers Maven where a project has both builds, since it needs no host but the registry.
func detect(f ecosystem.Folder) *ecosystem.Project {
	var p *ecosystem.Project
	switch {
	case f.Has("pom.xml"):
		// The wrapper only names a version, which is pinned as any toolchain's is.
		p = mavenProject(mavenTest)
	case f.Has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
		p = gradleProject(f)
	default:
		return nil
	}
	p.Incidental = !f.Holds("**/{test,tests,*Test}/**") && !f.Holds("**/*Test.java")
	return p
}

func mavenProject(call []string) *ecosystem.Project {
	return &ecosystem.Project{
		Download: []policy.Command{{Run: slices.Concat([]string{"sh", "-c", mavenDownload, "maven-download"}, call)}},
		Test:     &policy.Command{Run: slices.Insert(slices.Clone(call), 1, "--offline")},
	}
}

// chosenGradle runs the wrapper, unless set-up found that it cannot download its Gradle.
const chosenGradle = `if [ ! -e .gradle/errand-no-wrapper ]; then exec bash ./gradlew "$@"; fi
echo "The wrapper could not download its Gradle, so the one on the PATH stands in." >&2
exec gradle "$@"`

func gradleProject(f ecosystem.Folder) *ecosystem.Project {
	program := []string{"gradle"}
	if f.Has("gradlew") {
		program = []string{"sh", "-c", chosenGradle, "gradlew"}
	}
	// A daemon would outlive the proxy whose port it was given.
	args := []string{"--no-daemon", "--console=plain", "--continue"}
	// Kotlin's projects for several platforms have a task for each, and none named "test".
	forPlatforms := f.Holds("**/src/{common,jvm}Test/**")
	if forPlatforms {
		args = append(args, "jvmTest")
	}
	if !forPlatforms || f.Holds("**/src/test/**") {
		args = append(args, "test")
	}
	return &ecosystem.Project{
		Litter:   []string{".gradle/", ".kotlin/"},
		Download: []policy.Command{{Run: slices.Concat([]string{"sh", "-c", gradleDownload, "gradle-download"}, args)}},
		Test:     &policy.Command{Run: slices.Concat(program, []string{"--offline"}, args)},
	}
}
