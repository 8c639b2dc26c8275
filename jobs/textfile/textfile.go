// Package textfile turns the bytes of a file that a person saved into text, and back.
//
// A file is UTF-8, unless a byte order mark says that it is UTF-16. Nothing is guessed: the same bytes are valid in
// many older encodings, and a wrong guess changes a file's meaning without a sign. The package imports nothing of
// Errand's, so that every reader of such a file can use it.
package textfile

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// Decode returns a file's text without its byte order mark. Line ends stay as they are, and so do bytes that are not
// UTF-8. Use it where the parser that follows reports those, and [Read] elsewhere.
func Decode(data []byte) string {
	// No decoder that the mark can choose fails: that of UTF-16 writes U+FFFD for what it cannot read.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text)
}

// NotTextError says where a file stops being text. Line starts at 1.
type NotTextError struct{ Line int }

func (e *NotTextError) Error() string {
	return fmt.Sprintf("line %d is not UTF-8 text; save the file as UTF-8", e.Line)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read returns a file's text with "\n" for every line end. If the file is in another encoding, or is no text at all,
// the error is a [*NotTextError], and the text has U+FFFD for each part that could not be read.
func Read(data []byte) (string, error) {
	decoded := Decode(data)
	damaged := !bytes.Equal(EncodingOf(data).Encode(decoded), data)
	text := lineEnds.Replace(decoded)
	number := 0
	for line := range strings.Lines(text) {
		number++
		// UTF-16 without a mark is valid UTF-8, with a NUL beside each letter.
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) || damaged && strings.ContainsRune(line, utf8.RuneError) {
			return plaintext.Printable(text), &NotTextError{Line: number}
		}
	}
	return text, nil
}

// Encoding is how a file holds its text, as far as its byte order mark says.
type Encoding struct {
	mark  string
	codec encoding.Encoding
}

var marked = []Encoding{
	{"\xef\xbb\xbf", encoding.Nop},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// EncodingOf returns the encoding in which [Decode] reads data.
func EncodingOf(data []byte) Encoding {
	for _, e := range marked {
		if bytes.HasPrefix(data, []byte(e.mark)) {
			return e
		}
	}
	return Encoding{codec: encoding.Nop}
}

// Encode undoes [Decode], mark included. It gives other bytes than were decoded only for UTF-16 that is damaged.
func (e Encoding) Encode(text string) []byte {
	// Every character has a form in each of these encodings, so this cannot fail.
	encoded, _ := e.codec.NewEncoder().String(text)
	return []byte(e.mark + encoded)
}
