package policy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzSplitLine(f *testing.F) {
	f.Add(`pytest -m 'not slow' "a" {paths}`)
	f.Fuzz(func(t *testing.T, line string) {
		args := splitLine(line)
		if len(args) != 3 || args[2] != strings.TrimSpace(line) {
			bare := strings.NewReplacer(" ", "", "\t", "", "'", "", `"`, "")
			assert.Equal(t, bare.Replace(strings.TrimSpace(line)), bare.Replace(strings.Join(args, "")))
		}
	})
}
