package textfile_test

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/textfile"
)

// Each of these is "é😀", a line end and "x".
var saved = map[string]string{
	"UTF-8":             "é😀\nx",
	"CRLF":              "é😀\r\nx",
	"CR":                "é😀\rx",
	"UTF-8 with a mark": "\xef\xbb\xbfé😀\r\nx",
	"UTF-16LE":          "\xff\xfe\xe9\x00\x3d\xd8\x00\xde\r\x00\n\x00x\x00",
	"UTF-16BE":          "\xfe\xff\x00\xe9\xd8\x3d\xde\x00\x00\n\x00x",
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, data := range saved {
		text, err := textfile.Read([]byte(data))
		require.NoError(t, err, name)
		assert.Equal(t, "é😀\nx", text, name)
	}
}

func TestAnotherEncodingIsReportedAtItsLine(t *testing.T) {
	for name, test := range map[string]struct {
		data string
		line int
	}{
		"Windows-1252":         {"a\r\nGr\xf6\xdfe", 2},
		"Shift-JIS":            {"a\rb\r\x93\xfa\x96\x7b", 3},
		"UTF-16 with no mark":  {"a\x00b\x00", 1},
		"UTF-16 that is cut":   {"\xff\xfea\x00\n\x00b", 2},
		"half a pair":          {"\xfe\xff\xd8\x3d\x00a", 1},
		"UTF-32":               {"\xff\xfe\x00\x00a\x00\x00\x00", 1},
		"a mark that is wrong": {"\xef\xbb\xbfcaf\xe9", 1},
	} {
		text, err := textfile.Read([]byte(test.data))
		assert.Equal(t, &textfile.NotTextError{Line: test.line}, err, name)
		assert.Contains(t, text, "\uFFFD", name)
	}
}

// What Read accepts can be written back byte for byte, and what it returns is always UTF-8.
func FuzzRead(f *testing.F) {
	for _, data := range saved {
		f.Add([]byte(data))
	}
	f.Add([]byte("\xff\xfe\xff\xfea\x00\xfd\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := textfile.Read(data)
		require.True(t, utf8.ValidString(text))
		if err == nil {
			require.Equal(t, string(data), string(textfile.EncodingOf(data).Encode(textfile.Decode(data))))
		}
	})
}
