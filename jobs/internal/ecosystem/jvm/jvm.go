// Package jvm is the ecosystem of Java and the other languages that Maven, Gradle, sbt and Leiningen build. Errand knows
// its files and its tools, and detects no commands for it.
package jvm

import (
	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name: "jvm",

	Languages: []source.Language{
		source.LikeC("java kt scala groovy", source.TripleQuotes...),
		{Extensions: "clj cljs cljc", Line: []string{";"}},
	},
	Source: ecosystem.Source{Compiled: true, Frameworks: []string{`^\s*import (?:static )?org\.(?:junit|testng)`}},

	Manifests:      []string{"pom.xml", "build.gradle", "build.gradle.kts"},
	WorkspaceFiles: []string{"settings.gradle", "settings.gradle.kts"},

	Calls: ecosystem.Calls{EveryMember: []string{`\b(?:mvnw?|gradlew?)\b`}},

	Toolchains: toolchains,

	Layout: sandbox.ToolchainLayout{
		PrefixParts:    []string{"conf", "jmods", "release", "boot"},
		HomeVariables:  map[string]string{"JAVA_HOME": "java"},
		EtcFolders:     []string{"java", "java-*", "pki/java"},
		EtcFiles:       []string{"maven/m2.conf", "maven/logging/*"},
		Hidden:         []string{"conf/settings.xml", "conf/settings-security.xml", "gradle.properties"},
		PrivateFolders: []string{".m2", ".gradle"},
	},

	Programs:     map[string]string{"java": "", "mvn": "java"},
	Shims:        []string{"*/shims/java"},
	BuildCaches:  []string{".m2/repository"},
	CacheFilters: map[string]string{".m2/repository": fetchedByMaven},
	OutputFolders: map[string][]string{
		"target": {"pom.xml", "build.sbt", "project.clj"},
		"build":  {"build.gradle", "build.gradle.kts"},
	},
}

// fetchedByMaven leaves out what was installed from the project, whose note names no repository.
const fetchedByMaven = `find "$1" -name _remote.repositories -exec grep -L '>=$' {} + | sed 's|/[^/]*$||'
find "$1" -name 'maven-metadata-*.xml' ! -name maven-metadata-local.xml`
