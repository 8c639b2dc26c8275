package bare

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// File is one file of a diff.
type File struct {
	Path, OldPath        string // OldPath is set for a rename
	Status               string // in GitHub's words
	SHA                  string
	Additions, Deletions int
	// Lines is the patch from its first hunk header on. An index into it is what GitHub calls a position.
	Lines []Line
}

// Line is a line of a patch. Old and New are its numbers in the two versions, and 0 in one that lacks it.
type Line struct {
	Text     string
	Old, New int
	Hunk     int // the position of its hunk's header
}

var (
	statusNames = map[byte]string{'A': "added", 'D': "removed", 'M': "modified", 'R': "renamed", 'T': "changed"}
	hunkHeader  = regexp.MustCompile(`^@@ -(\d+)(?:,\d+)? \+(\d+)`)
)

// Diff compares two commits.
func (r Repo) Diff(base, head string) ([]File, error) {
	out, err := r.run(nil, "diff-tree", "-r", "-M", "-z", "--raw", "--patch", base, head)
	if err != nil || out == "" {
		return nil, err
	}
	raw, patch, _ := strings.Cut(out, "\x00\x00")
	fields := strings.Split(raw, "\x00")
	patches := strings.Split(strings.TrimSuffix(patch, "\n"), "\ndiff --git ")

	var files []File
	for len(fields) > 0 {
		meta := strings.Fields(fields[0]) // two modes, two ids, a status
		status := meta[4][0]
		file := File{Path: fields[1], Status: statusNames[status], SHA: meta[3]}
		fields = fields[2:]
		switch status {
		case 'R':
			file.OldPath = file.Path
			file.Path = fields[0]
			fields = fields[1:]
		case 'D':
			file.SHA = meta[2]
		case 'T': // git shows a change of type as a removal and an addition
			patches = patches[1:]
		}
		if len(patches) == 0 {
			return nil, fmt.Errorf("git diff-tree gave no patch for %q", file.Path)
		}
		file.parse(patches[0])
		files, patches = append(files, file), patches[1:]
	}
	return files, nil
}

func (f *File) parse(patch string) {
	var before, after, hunk int
	for text := range strings.SplitSeq(patch, "\n") {
		line := Line{Text: text}
		if header := hunkHeader.FindStringSubmatch(text); header != nil {
			before, _ = strconv.Atoi(header[1])
			after, _ = strconv.Atoi(header[2])
			hunk = len(f.Lines)
		} else if len(f.Lines) == 0 {
			continue
		}
		switch text[0] {
		case '+':
			line.New = after
			after++
			f.Additions++
		case '-':
			line.Old = before
			before++
			f.Deletions++
		case ' ':
			line.Old = before
			line.New = after
			before++
			after++
		}
		line.Hunk = hunk
		f.Lines = append(f.Lines, line)
	}
}

// Patch returns the lines from one position up to, but without, another.
func (f File) Patch(from, to int) string {
	var texts []string
	for _, line := range f.Lines[from:to] {
		texts = append(texts, line.Text)
	}
	return strings.Join(texts, "\n")
}

// Position finds a line of the old version (side LEFT) or the new one. It returns 0 if the patch does not show it.
func (f File) Position(side string, number int) int {
	for position, line := range f.Lines {
		if number > 0 && (side == "LEFT" && line.Old == number || side != "LEFT" && line.New == number) {
			return position
		}
	}
	return 0
}

// Written returns the files in a folder that one commit has, and another lacks or has otherwise.
func (r Repo) Written(from, to, folder string) ([]string, error) {
	paths, err := r.run(nil, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=AM", from, to, "--", folder)
	return strings.FieldsFunc(paths, func(c rune) bool { return c == 0 }), err
}
