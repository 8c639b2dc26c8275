package hold

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errand-bot/errand/templates/markdown"
)

const (
	// MaxParts keeps a diff well inside the comments that GitHub lets an App post in a minute.
	MaxParts = 30
	// partBytes leaves room in a comment for the words around the diff.
	partBytes = 60_000
	// lineRunes is where a line is wrapped, so that no code can sit far off to the right.
	lineRunes = 200
	// A file whose diff is longer than smallBytes is left out if one byte in binaryShare is no part of any text.
	smallBytes, binaryShare = 4096, 10

	fileHeader = "diff --git "
)

// Readable cuts a patch into parts that each fit in a comment, and in which every character can be seen. It also
// names the files whose content it has left out as binary. It stops once there are more than MaxParts.
func Readable(patch string) (parts, binary []string) {
	var part strings.Builder
	room := partBytes
	for patch != "" {
		var file string
		file, patch = cutFile(patch)
		file = narrowed(file)
		if len(file) > smallBytes && isBinary(file) {
			header, _, _ := strings.Cut(file, "\n@@")
			// The header ends with the line that gives the new name.
			name := header[strings.LastIndexByte(header, '\n')+1:]
			binary = append(binary, visible(strings.TrimPrefix(strings.TrimPrefix(name, "+++ "), "b/")))
			file = header + "\n(binary content, not shown)\n"
		}
		for line := range strings.Lines(file) {
			for _, row := range wrap(visible(strings.TrimSuffix(line, "\n"))) {
				cost := len(markdown.Fence("", row)) - len("```\n```")
				if cost > room {
					parts = append(parts, part.String())
					part.Reset()
					room = partBytes
				}
				if len(parts) > MaxParts {
					return parts, binary
				}
				part.WriteString(row + "\n")
				room -= cost
			}
		}
	}
	return append(parts, part.String()), binary
}

// cutFile splits a patch after its first file. No line of a file's own can pass for a header, since each has a prefix.
func cutFile(patch string) (file, rest string) {
	end := strings.Index(patch, "\n"+fileHeader)
	if end < 0 {
		return patch, ""
	}
	return patch[:end+1], patch[end+1:]
}

// narrowed makes the diff of a file in UTF-16 readable. In such a text about every other byte is zero.
func narrowed(diff string) string {
	header, hunks, _ := strings.Cut(diff, "\n@@")
	zeros, text := strings.Count(hunks, "\x00"), strings.ReplaceAll(hunks, "\x00", "")
	if 4*zeros < len(hunks) || 5*zeros > 3*len(hunks) || zeros == 0 || isBinary(text+"\x00") {
		return diff
	}
	return header + "\n(UTF-16, shown without its zero bytes)\n@@" + text
}

func isBinary(diff string) bool {
	odd := 0
	for _, r := range diff {
		if r == utf8.RuneError || r < ' ' && !unicode.IsSpace(r) {
			odd++
		}
	}
	return strings.Contains(diff, "\x00") && odd > len(diff)/binaryShare
}

// visible spells out what a browser would hide, or let rearrange the line.
func visible(line string) string {
	var out strings.Builder
	for len(line) > 0 {
		r, size := utf8.DecodeRuneInString(line)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, "⟨%02X⟩", line[0])
		case r == '\r':
			out.WriteString("␍")
		case r == '\t', unicode.IsPrint(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "⟨%U⟩", r)
		}
		line = line[size:]
	}
	return out.String()
}

// wrap begins each further row with a sign that no line of a patch has.
func wrap(line string) (rows []string) {
	prefix, start, count := "", 0, 0
	for at := range line {
		if count == lineRunes {
			rows = append(rows, prefix+line[start:at])
			prefix, start, count = "↪", at, 0
		}
		count++
	}
	return append(rows, prefix+line[start:])
}
