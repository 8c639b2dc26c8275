package agent

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A file that is saved unchanged has the same bytes, and a changed one has the new text whatever its line ends are.
func FuzzSavedFile(f *testing.F) {
	f.Add([]byte("\xef\xbb\xbfa\r\n\nb\r\r\n\xe9"), "a\n\n\nb")
	f.Add([]byte("\xff\xfea\x00\r\x00b\x00"), "b\na\n")
	f.Fuzz(func(t *testing.T, content []byte, text string) {
		file := openSaved(content)
		if file.binary {
			return
		}
		require.Equal(t, string(content), string(file.save(file.text)))
		text = strings.ReplaceAll(text, "\r", "")
		restored, _ := splitEnds(restoreEnds(file.text, file.ends, text))
		require.Equal(t, text, restored)
	})
}
