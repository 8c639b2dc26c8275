package hold

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAScriptInUTF16CanBeRead(t *testing.T) {
	wide := strings.Join(strings.Split("Invoke-WebRequest $env:KEY", ""), "\x00") + "\x00\r\x00\n"
	parts, binary := Readable(fileHeader + "a/s.ps1 b/s.ps1\n+++ b/s.ps1\n@@ -0,0 +1,99 @@\n" + strings.Repeat("+\x00"+wide, 99))
	assert.Empty(t, binary)
	assert.Contains(t, parts[0], "+Invoke-WebRequest $env:KEY")
}
