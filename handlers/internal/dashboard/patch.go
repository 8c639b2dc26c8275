package dashboard

import (
	"iter"
	"regexp"
	"strconv"
	"strings"
)

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,\d+)? \+(\d+)`)

// filePatch is what git's patch says of one path.
type filePatch struct {
	Path           string
	Added, Removed int
	// Notes say what the lines do not show, such as a rename or a change of mode.
	Notes []string

	// rows are those of the hunks, headers included, and bytes is their size.
	rows  []string
	bytes int
}

// diffLine has a zero for the side that it is not on.
type diffLine struct {
	Kind     string
	Old, New int
	Text     string
}

// parsePatch splits a patch of git's into its files. It drops no row of a hunk, and changes none.
func parsePatch(patch string) (files []*filePatch) {
	var file *filePatch
	inHunks := false
	for row := range strings.Lines(patch) {
		row = strings.TrimSuffix(row, "\n")
		names, begins := strings.CutPrefix(row, "diff --git ")
		switch {
		case begins:
			inHunks = false
			// Git gives a file that becomes a link, or the reverse, as one that is deleted and one that is new.
			if path := pathOf(names); file == nil || path == "" || path != file.Path {
				file = &filePatch{Path: path}
				files = append(files, file)
			}
		case file == nil:
		case inHunks || hunkHeader.MatchString(row):
			inHunks = true
			file.addRow(row)
		default:
			file.readHeader(row)
		}
	}
	return files
}

// pathOf reads "a/PATH b/PATH", which git may have quoted. It is empty if the two differ: later headers then name each.
func pathOf(names string) string {
	half := len(names) / 2
	if half == 0 {
		return ""
	}
	path := strings.TrimPrefix(unquoted(names[:half]), "a/")
	if unquoted(names[half+1:]) != "b/"+path {
		return ""
	}
	return path
}

// unquoted undoes the quoting of a name with unusual bytes. Git's escapes are all Go's too.
func unquoted(name string) string {
	plain, err := strconv.Unquote(name)
	if err != nil || name[0] != '"' {
		return name
	}
	return plain
}

func (f *filePatch) addRow(row string) {
	f.rows = append(f.rows, row)
	f.bytes += len(row)
	if strings.HasPrefix(row, "+") {
		f.Added++
	} else if strings.HasPrefix(row, "-") {
		f.Removed++
	}
}

var modes = map[string]string{"100644": "file", "100755": "executable", "120000": "symbolic link", "160000": "submodule"}

func (f *filePatch) readHeader(header string) {
	has := func(prefix string) bool { return strings.HasPrefix(header, prefix) }
	mode := modes[header[strings.LastIndex(header, " ")+1:]]
	switch {
	case has("rename to "):
		f.Path = unquoted(strings.TrimPrefix(header, "rename to "))
	case has("rename from "):
		f.Notes = append(f.Notes, "renamed from "+legible(unquoted(strings.TrimPrefix(header, "rename from "))))
	case has("new file mode "):
		f.Notes = append(f.Notes, "new "+mode)
	case has("deleted file mode "):
		f.Notes = append(f.Notes, "deleted "+mode)
	case has("new mode 100755"):
		f.Notes = append(f.Notes, "now executable")
	case has("new mode "):
		f.Notes = append(f.Notes, "no longer executable")
	case has("index ") && (mode == modes["120000"] || mode == modes["160000"]):
		f.Notes = append(f.Notes, mode)
	case has("GIT binary patch"), has("Binary files "):
		f.Notes = append(f.Notes, "binary: the patch has its bytes")
	}
}

// lines numbers the file's rows.
func (f *filePatch) lines() iter.Seq2[int, diffLine] {
	return func(yield func(int, diffLine) bool) {
		var before, after int
		for i, row := range f.rows {
			line := diffLine{Text: row}
			switch hunk := hunkHeader.FindStringSubmatch(row); {
			case hunk != nil:
				line.Kind = "hunk"
				before, _ = strconv.Atoi(hunk[1])
				after, _ = strconv.Atoi(hunk[2])
			case strings.HasPrefix(row, "+"):
				line.Kind = "added"
				line.New = after
				after++
			case strings.HasPrefix(row, "-"):
				line.Kind = "removed"
				line.Old = before
				before++
			case strings.HasPrefix(row, " "):
				line.Old = before
				line.New = after
				before++
				after++
			}
			if !yield(i, line) {
				return
			}
		}
	}
}
