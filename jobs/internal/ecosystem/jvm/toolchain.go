package jvm

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var toolchains = []*ecosystem.Toolchain{
	{
		Name: "java", Aliases: []string{"jdk", "openjdk"}, Programs: []string{"javac", "java", "jar"}, Version: []string{"javac", "-version"},
		Packages: []string{"openjdk"}, Bin: "lib/jvm/bin", Usual: "21", Installed: []string{"/usr/lib/jvm/*/bin"},
		Env:      map[string]string{"JAVA_HOME": "{prefix}"},
		PinFiles: []string{".java-version"}, Spell: spellJava,
	},
	{Name: "maven", Aliases: []string{"mvn"}, Programs: []string{"mvn"}, Needs: []string{"java"}, Packages: []string{"maven"}, Usual: "3"},
	{Name: "gradle", Programs: []string{"gradle"}, Needs: []string{"java"}, Packages: []string{"gradle"}},
}

// javaVersion takes the release out of a name such as temurin-17.0.2+8, or 1.8 as Java 8 was called. Each vendor
// numbers its updates in its own way.
var javaVersion = regexp.MustCompile(`^(?:[A-Za-z][A-Za-z0-9]*-)*(?:1\.)?(\d+)(?:[._+][\w.+-]*)?$`)

func spellJava(text string) string { return javaVersion.ReplaceAllString(text, "$1") }
