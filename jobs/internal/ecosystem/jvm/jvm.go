// Package jvm is the ecosystem of Java, Kotlin and the other languages that Maven and Gradle build. Of sbt and Leiningen
// it knows only the files.
//
// Both tools download as they go, and neither can list all that a build will need. So set-up rehearses the test command
// with a filter that lets no test run, which leaves everything in the caches and the code compiled.
package jvm

import (
	"fmt"
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:     "jvm",
	Detect:   detect,
	CI:       workflows,
	Registry: registry,

	Languages: []source.Language{
		source.LikeC("java kt scala groovy", source.TripleQuotes...),
		{Extensions: "clj cljs cljc", Line: []string{";"}},
	},
	Dialects: dialects,
	Source:   ecosystem.Source{Compiled: true, Frameworks: []string{`^\s*import (?:static )?(?:org\.(?:junit|testng)|kotlin\.test|io\.kotest)\b`}},

	Manifests:       []string{"pom.xml", "build.gradle", "build.gradle.kts"},
	WorkspaceFiles:  []string{"settings.gradle", "settings.gradle.kts"},
	DependencyFiles: []string{"**/pom.xml", "**/gradle/*.versions.toml", "**/gradle.lockfile"},

	RunnerFiles: []string{"**/.mvn/{maven.config,jvm.config,extensions.xml}", "**/junit-platform.properties"},
	RunnerText: map[string]*regexp.Regexp{
		// What a plugin is told to do may be anything, so only versions and dependencies are free to change.
		"**/pom.xml": regexp.MustCompile(`(?s)<configuration\b.*?</configuration>|<executions>.*?</executions>|<testResources>.*?</testResources>|` +
			`<(?:skip\w*|test|groups|excludedGroups|argLine|\w*[sS]ourceDirectory|maven\.test\.[\w.]+|(?:surefire|failsafe)\.(?:ex|in|s|r|f)[\w.]*)>[^<]*`),
		"**/*.gradle{,.kts}": regexp.MustCompile(`(?m)^.*\b(?:(?:ex|in)clude(?:Tags|Categories|Engines|TestsMatching)|ignoreFailures|onlyIf|maxRetries)\b.*$`),
	},

	Calls: ecosystem.Calls{
		Tests:        []string{`mvnw?(?: \S+)* (?:test|verify|package|install)`, `gradlew?(?: \S+)* (?:\S*[tT]est|check|build)`},
		OwnTestsOnly: regexp.MustCompile(`^(?:\S*/)?(?:mvnw?|gradlew?) `),
		InScript:     regexp.MustCompile(`\b(?:mvnw?|gradlew?|java|ant|sbt|lein)\b`),
		EveryMember:  []string{`\b(?:mvnw?|gradlew?)\b`},
	},
	Runner:   ecosystem.Runner{IsCall: isMaven, Narrow: narrowMaven, OnlyFiles: onlyClasses, StoppedEarly: stoppedEarly},
	Reporter: reporter,

	Toolchains: toolchains,

	Layout: sandbox.ToolchainLayout{
		PrefixParts:    []string{"conf", "jmods", "release", "boot"},
		HomeVariables:  map[string]string{"JAVA_HOME": "java"},
		EtcFolders:     []string{"java", "java-*", "pki/java"},
		EtcFiles:       []string{"maven/m2.conf", "maven/logging/*"},
		Hidden:         []string{"conf/settings.xml", "conf/settings-security.xml", "gradle.properties"},
		Blanks:         map[string]string{"settings.xml": "<settings/>\n"},
		PrivateFolders: []string{".m2", ".gradle"},
	},

	Programs: map[string]string{"java": "", "mvn": "java", "gradle": "java"},
	Version:  []string{"mvn", "--batch-mode", "--version"},
	Shims:    []string{"*/shims/java"},
	// Maven's own process ends before an optimising compiler has paid for itself. Tests run in another.
	Flags: map[string]string{"MAVEN_OPTS": "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1"},
	// A JVM that cannot see its cgroup takes a quarter of the machine's memory for its heap. A later -Xmx wins.
	MemoryFlags: func(limit int64) map[string]string {
		return map[string]string{"JDK_JAVA_OPTIONS": fmt.Sprintf("-Xmx%dm", limit/2>>20)}
	},

	DownloadCaches: []string{".m2/wrapper", ".gradle/wrapper", ".gradle/caches/modules-2"},
	BuildCaches:    []string{".m2/repository"},
	CacheFilters:   map[string]string{".m2/repository": fetchedByMaven},
	Scratch:        []string{".gradle/daemon"},

	BuildFolders: map[string]string{"pom.xml": "target", "build.gradle": "build", "build.gradle.kts": "build"},
	OutputFolders: map[string][]string{
		"target": {"pom.xml", "build.sbt", "project.clj"},
		"build":  {"build.gradle", "build.gradle.kts"},
	},
}

// fetchedByMaven leaves out what was installed from the project, whose note names no repository.
const fetchedByMaven = `find "$1" -name _remote.repositories -exec grep -L '>=$' {} + | sed 's|/[^/]*$||'
find "$1" -name 'maven-metadata-*.xml' ! -name maven-metadata-local.xml`
