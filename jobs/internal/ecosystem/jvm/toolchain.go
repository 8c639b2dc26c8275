package jvm

import (
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var toolchains = []*ecosystem.Toolchain{
	{
		Name: "java", Aliases: []string{"jdk", "openjdk"}, Programs: []string{"javac", "java", "jar"}, Version: []string{"javac", "-version"},
		Packages: []string{"openjdk"}, Bin: "lib/jvm/bin", Usual: "21", Installed: []string{"/usr/lib/jvm/*/bin"},
		Env:      map[string]string{"JAVA_HOME": "{prefix}"},
		PinFiles: []string{".java-version"}, Pin: leastJava, Spell: spellJava,
	},
	{Name: "maven", Aliases: []string{"mvn"}, Programs: []string{"mvn"}, Needs: []string{"java"}, Packages: []string{"maven"}, Usual: "3", Pin: leastMaven},
	{Name: "gradle", Programs: []string{"gradle"}, Needs: []string{"java"}, Packages: []string{"gradle"}, Pin: wrappedGradle},
}

// javaVersion takes the release out of a name such as temurin-17.0.2+8, or 1.8 as Java 8 was called. Each vendor
// numbers its updates in its own way.
var javaVersion = regexp.MustCompile(`^(?:[A-Za-z][A-Za-z0-9]*-)*(?:1\.)?(\d+)(?:[._+][\w.+-]*)?$`)

func spellJava(text string) string { return javaVersion.ReplaceAllString(text, "$1") }

var targetRelease = regexp.MustCompile(`<(?:java\.version|maven\.compiler\.(?:release|target))>(\d\d)<|(?:JavaLanguageVersion\.of|jvmToolchain)\((\d+)\)`)

// leastJava gives the release that the code is compiled for. Maven does with any later JDK, and Gradle wants that one.
func leastJava(f ecosystem.Folder) (pinned, file string) {
	for _, name := range []string{"pom.xml", "build.gradle", "build.gradle.kts"} {
		if m := targetRelease.FindStringSubmatch(f.Read(name)); m != nil && m[1] != "" {
			return ">=" + m[1], name
		} else if m != nil {
			return m[2], name
		}
	}
	return "", ""
}

var (
	mavenRelease  = regexp.MustCompile(`(?m)^distributionUrl\s*=.*apache-maven-(\d+\.\d+)\.[\d.]+-bin`)
	mavenDemanded = regexp.MustCompile(`(?s)<requireMavenVersion>(?:\s|<!--.*?-->)*<version>\[?(3\.[\d.]*\d)`)
	gradleRelease = regexp.MustCompile(`(?m)^distributionUrl\s*=.*gradle-([\d.]+)-(?:bin|all)`)
)

// leastMaven asks for the wrapper's series or a later one, since Maven 3 builds what its earlier releases did.
func leastMaven(f ecosystem.Folder) (pinned, file string) {
	const name = ".mvn/wrapper/maven-wrapper.properties"
	if m := mavenRelease.FindStringSubmatch(f.ReadBelow(name)); m != nil {
		return "^" + m[1], name
	}
	pom := f.Read("pom.xml")
	if m := mavenDemanded.FindStringSubmatch(pom); m != nil {
		return "^" + m[1], "pom.xml"
	}
	// What a parent from the registry demands cannot be read here, but it is met by the series that GitHub's runners have.
	if f.Dir() == "." && strings.Contains(pom, "<parent>") {
		return "^3.9", "pom.xml"
	}
	return "", ""
}

// wrappedGradle pins nothing beside a pom.xml, since Maven then builds the project.
func wrappedGradle(f ecosystem.Folder) (pinned, file string) {
	const name = "gradle/wrapper/gradle-wrapper.properties"
	if m := gradleRelease.FindStringSubmatch(f.ReadBelow(name)); m != nil && !f.Has("pom.xml") {
		return m[1], name
	}
	return "", ""
}
