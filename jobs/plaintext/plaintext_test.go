package plaintext

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestTextIsRepairedAndShortened(t *testing.T) {
	assert.Equal(t, "a\uFFFDb\uFFFD€\n", Printable("a\x00b\xff\xfe€\n"))
	assert.Equal(t, "a b", OneLine(" a\r\n\t b\n"))
	assert.Equal(t, "ab\n[… 3 bytes left out …]\nfg", ClipMiddle("abcdefg", 4))
	assert.Equal(t, "abcd…", ClipEnd("abcdefg", 4))
	assert.Equal(t, "abcd", ClipMiddle("abcd", 4))
	assert.Equal(t, "abcd", ClipEnd("abcd", 4))
}

func TestNoCutSplitsACharacter(t *testing.T) {
	text := strings.Repeat("aé€😀", 3)
	for limit := range len(text) {
		assert.True(t, utf8.ValidString(ClipMiddle(text, limit)), limit)
		assert.True(t, utf8.ValidString(ClipEnd(text, limit)), limit)
	}
}

func TestSome(t *testing.T) {
	assert.Equal(t, "a, b", Some([]string{"a", "b"}, 2))
	assert.Equal(t, "a, b and 1 more", Some([]string{"a", "b", "c"}, 2))
}
