package version

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestAVersionLineIsShortAndPlain(t *testing.T) {
	for output, want := range map[string]string{
		"go version go1.26.1 linux/amd64\n":                                           "go version go1.26.1 linux/amd64",
		"\x1b[1mApache Maven 3.8.7\x1b[m (abc123)\r\nMaven home: /opt":                "Apache Maven 3.8.7",
		"\n--------\nGradle 9.1.0\n--------\nKotlin: 2.2":                             "Gradle 9.1.0",
		"Downloading gradle-8.5.zip\n..10%..100%\nWelcome to Gradle 8.5!\n - Java 21": "Gradle 8.5",
		"Picked up JAVA_TOOL_OPTIONS: -Dhost=127.0.0.1\nopenjdk 21 2023-09-19":        "openjdk 21 2023-09-19",
		"WARNING: 3.9 is old\npip 24.0 from /usr/lib/python3/pip (python 3.12)":       "pip 24.0",
		"tool 1.2-rc1 " + strings.Repeat("x", 200):                                    "tool 1.2-rc1",
		"no such option": "",
	} {
		assert.Equal(t, want, Line(output))
	}
}

func FuzzLine(f *testing.F) {
	f.Add("\x1b]0;title\a\x1b[1mtool 1.2\x1b(B (x)")
	f.Fuzz(func(t *testing.T, output string) {
		line := Line(output)
		assert.LessOrEqual(t, utf8.RuneCountInString(line), maxLineRunes)
		assert.NotRegexp(t, `\p{Cc}`, line)
	})
}
