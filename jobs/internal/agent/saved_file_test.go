package agent_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/errand-bot/errand/jobs/model"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

const (
	mark     = "\xef\xbb\xbf"
	latin1   = "// d\xe9j\xe0 vu\r\nint n = 1;\r\n"
	shiftJIS = "s = \"\x95\x5c\"\nn = 1\n" // the second byte of 表 is that of a backslash
	program  = "\x7fELF\x00\x00n = 1"
)

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestFileToolsKeepHowAFileWasSaved(t *testing.T) {
	j := newJob(t, model.OpenAICompatible)
	write := func(content string) mt.Reply { return mt.WriteFile("f", content) }
	edit := func(from, to string) mt.Reply { return mt.EditFile("f", from, to) }
	little, big := unicode.LittleEndian, unicode.BigEndian
	for name, test := range map[string]struct {
		file string
		call mt.Reply
		want string
	}{
		"a mark and CRLF":        {mark + "a\r\nb\r\n", write("a\nx\ny\n"), mark + "a\r\nx\r\ny\r\n"},
		"a mark that is copied":  {mark + "a\n", write(mark + "b\n"), mark + "b\n"},
		"the first line":         {mark + "a\nb\n", edit("a\n", ""), mark + "b\n"},
		"LF":                     {"a\nb\n", write("a\r\nc\r\n"), "a\nc\n"},
		"CR":                     {"a\rb\r", edit("a\nb", "a\nx\nb"), "a\rx\rb\r"},
		"a CR inside a line":     {"a\rb\nc\n", edit("c", "d"), "a\rb\nd\n"},
		"UTF-16LE":               {utf16(t, little, "é\r\nb\r\n"), edit("é\nb", "é\n😀"), utf16(t, little, "é\r\n😀\r\n")},
		"UTF-16BE":               {utf16(t, big, "a\n"), write("ü\n"), utf16(t, big, "ü\n")},
		"mixed, edited":          {"a\nb\r\nc\n", edit("b", "b\nx"), "a\nb\r\nx\r\nc\n"},
		"mixed, written":         {"a\n}\r\nb\r\n}\nc\r\nd\n", write("z\n}\nb\nx\n}\nc\ny\n"), "z\n}\r\nb\r\nx\r\n}\nc\r\ny\n"},
		"no last line end":       {"a\r\nb", write("a\nb\nc\n"), "a\r\nb\r\nc"},
		"a last line end":        {"a\r\n", write("b"), "b\r\n"},
		"a last line end, added": {"a\r\nb", edit("b", "b\n"), "a\r\nb\r\n"},
		"an empty file":          {"", write("a\r\nb"), "a\r\nb"},
		"Latin-1":                {latin1, edit("n = 1;", "n = 2;\nint m;"), "// d\xe9j\xe0 vu\r\nint n = 2;\r\nint m;\r\n"},
		"Shift-JIS":              {shiftJIS, edit("\"\nn = 1", "\"\nn = 2"), strings.Replace(shiftJIS, "1", "2", 1)},
	} {
		j.workspace.files["f"] = test.file
		assert.NotContains(t, j.result(test.call), "Refused", name)
		assert.Equal(t, test.want, j.workspace.files["f"], name)
	}
}

func TestFileToolsRefuseAWriteThatWouldDamageAFile(t *testing.T) {
	j := newJob(t, model.OpenAICompatible)
	for name, test := range map[string]struct {
		file string
		call mt.Reply
		told string
	}{
		"UTF-8 into Latin-1":  {latin1, mt.EditFile("f", "vu", "vû"), "not UTF-8"},
		"what was shown":      {latin1, mt.EditFile("f", "d\uFFFDj", "dej"), "not UTF-8"},
		"all of Latin-1":      {latin1, mt.WriteFile("f", "// deja vu\n"), "not UTF-8"},
		"half of a character": {shiftJIS, mt.EditFile("f", `\"`, `"`), "middle of a character"},
		"editing a program":   {program, mt.EditFile("f", "n = 1", "n = 10"), "is binary"},
		"writing over one":    {program, mt.WriteFile("f", "n = 2"), "is binary"},
		"UTF-16 with no mark": {"a\x00\n\x00", mt.WriteFile("f", "b\n"), "UTF-16"},
		"UTF-16 that is cut":  {"\xff\xfea\x00b", mt.EditFile("f", "a", "c"), "cannot be read"},
		"only line ends":      {"a\r\n", mt.EditFile("f", "a\r\n", "a\n"), "keep a file's line ends"},
	} {
		j.workspace.files["f"] = test.file
		assert.Regexp(t, "^Refused: .*"+test.told, j.result(test.call), name)
		assert.Equal(t, test.file, j.workspace.files["f"], name)
	}
}

func TestFileToolsShowTextAndSayWhenItIsNotUTF8(t *testing.T) {
	j := newJob(t, model.OpenAICompatible)
	j.brief.Shell = false
	j.workspace.files = map[string]string{"old.c": latin1, "app.rc": utf16(t, unicode.LittleEndian, "Größe\r\nzwei\r\n"), "a.cs": mark + "using A;\n"}
	read := func(path string) string { return j.result(mt.Call("read_file", mt.Args{"path": path})) }
	assert.Regexp(t, `^Lines 1 to 2 of 2\..* is not UTF-8`, read("old.c"))
	assert.Regexp(t, `CRLF.*\n<.*>\n1\tGröße\n2\tzwei\n</`, read("app.rc"))
	assert.Regexp(t, `^Lines 1 to 1 of 1\.\n<.*>\n1\tusing A;\n</`, read("a.cs"))
	assert.Regexp(t, `not UTF-8.*: 1\.\n<.*>\na.cs:1: using A;\napp.rc:1: Größe\n</`, j.result(mt.Call("search_files", mt.Args{"pattern": "^(using|Grö)"})))
}
