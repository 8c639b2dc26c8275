package agent

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/textfile"
)

// What the model is told of a file that it cannot write as it likes.
const (
	notUTF8 = "The file is not UTF-8, but in another encoding, such as Windows-1252 or Shift-JIS."
	// A wrong guess at the encoding would damage the file, so the model has to name it.
	asciiOnly = "edit_file can change it where both old and new are ASCII. More takes a shell, and a command that knows the encoding, such as iconv."
	notText   = "The file is binary, or text in an encoding that cannot be read, such as UTF-16 without a byte order mark."
	orDelete  = "If you mean to lose all that it holds, delete it first."
)

// maxEditedBytes keeps a long text that replaces a common one from filling the server's memory.
const maxEditedBytes = 20 << 20

// savedFile is a file as the model deals with it, together with what it takes to write it back as it was saved.
type savedFile struct {
	// text has no byte order mark, and "\n" for every line end. Bytes that are not UTF-8 are still in it.
	text     string
	ends     []string
	encoding textfile.Encoding
	binary   bool
}

func openSaved(content []byte) savedFile {
	const sniffed = 8000 // as much as git looks at
	decoded, encoding := textfile.Decode(content), textfile.EncodingOf(content)
	if strings.ContainsRune(decoded[:min(len(decoded), sniffed)], 0) || !bytes.Equal(encoding.Encode(decoded), content) {
		return savedFile{binary: true}
	}
	text, ends := splitEnds(decoded)
	return savedFile{text: text, ends: ends, encoding: encoding}
}

// remark is what the model cannot tell from the text that it is shown.
func (f savedFile) remark() string {
	var remark string
	if slices.ContainsFunc(f.ends, func(end string) bool { return end != "\n" }) {
		remark += " Its lines end in CRLF or CR, some or all. That is not shown, and the file tools keep it."
	}
	if !utf8.ValidString(f.text) {
		remark += " " + notUTF8 + " What is not ASCII shows as U+FFFD or as other wrong characters. " + asciiOnly
	}
	return remark
}

func (f savedFile) save(text string) []byte {
	return f.encoding.Encode(restoreEnds(f.text, f.ends, text))
}

// rewrite returns the bytes of the file with a new text. Whether its last line has an end stays as it was.
func (f savedFile) rewrite(text string) ([]byte, error) {
	switch {
	case f.binary:
		return nil, refusef("%s Nothing was written. %s", notText, orDelete)
	case !utf8.ValidString(f.text):
		return nil, refusef("%s Writing all of it would damage it, so nothing was written. %s %s", notUTF8, asciiOnly, orDelete)
	}
	if hasMark := len(f.encoding.Encode("")) > 0; hasMark {
		text = textfile.Decode([]byte(text)) // or it would have two
	}
	if len(f.ends) > 0 {
		text = withLineFeeds(text)
	}
	// A file of one line says nothing of how its lines end.
	switch {
	case len(f.ends) == 0 || text == "":
	case !strings.HasSuffix(f.text, "\n"):
		text = strings.TrimSuffix(text, "\n")
	case !strings.HasSuffix(text, "\n"):
		text += "\n"
	}
	return f.save(text), nil
}

// replace returns the file's text with one passage replaced, or every occurrence of it, and where the new ones are.
func (f savedFile) replace(from, to string, all bool) (_ string, places []span, _ error) {
	foreign := !utf8.ValidString(f.text)
	switch {
	case from == "":
		return "", nil, refusef("The argument old is empty. Use write_file to create a file.")
	case from == to:
		return "", nil, refusef("The old text and the new are the same, so nothing was written.")
	case f.binary:
		return "", nil, refusef("%s Nothing was written.", notText)
	case foreign && strings.ContainsFunc(from+to, func(r rune) bool { return r >= utf8.RuneSelf }):
		return "", nil, refusef("%s This edit would damage it, so nothing was written. %s", notUTF8, asciiOnly)
	}
	if len(f.ends) > 0 {
		from, to = withLineFeeds(from), withLineFeeds(to)
		if from == to {
			return "", nil, refusef("The file tools keep a file's line ends. To change those, delete the file and write it anew.")
		}
	}
	switch first, last := strings.Index(f.text, from), strings.LastIndex(f.text, from); {
	case first < 0:
		return "", nil, notFound(f.text, from)
	case first != last && !all:
		return "", nil, &RefusedError{
			Reason: "The old text occurs more than once, so nothing was written. Add nearby lines to single one out, or set " +
				"replace_all. These are the first and the last.",
			Data: passages(f.text, []span{{first, first + len(from)}, {last, last + len(from)}}),
		}
	case len(f.text)+strings.Count(f.text, from)*(len(to)-len(from)) > maxEditedBytes:
		return "", nil, refusef("That would make the file larger than %d bytes, so nothing was written.", maxEditedBytes)
	}
	var edited strings.Builder
	kept := strings.Split(f.text, from)
	for _, before := range kept[:len(kept)-1] {
		// In Shift-JIS, Big5 and GB 18030, the last byte of a character can be that of a digit, a letter or a bracket.
		if foreign && before != "" && before[len(before)-1] >= utf8.RuneSelf && from[0] >= '0' {
			return "", nil, refusef("%s The old text may begin in the middle of a character, so nothing was written. Begin it further on.", notUTF8)
		}
		edited.WriteString(before + to)
		places = append(places, span{edited.Len() - len(to), edited.Len()})
	}
	return edited.String() + kept[len(kept)-1], places, nil
}
