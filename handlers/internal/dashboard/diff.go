package dashboard

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/job"
)

// The bounds of what a page shows of a patch. The download has all of it.
const (
	maxDiffLines     = 5000
	maxDiffLineRunes = 1000
)

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,\d+)? \+(\d+)`)

type repositoryDiff struct {
	Repository string
	Files      []*fileDiff
	Cut        bool
}

type fileDiff struct {
	Name           string
	Added, Removed int
	// Notes are git's remarks, such as a change of mode.
	Notes []string
	Lines []diffLine
}

// diffLine has a zero for the side that it is not on.
type diffLine struct {
	Kind     string
	Old, New int
	Text     string
}

// Diff shows the job's changes.
func (d *Dashboard) Diff(req *Request) error {
	return d.showJob(req, "diff", func(record *job.Record) (any, error) {
		var diffs []repositoryDiff
		for _, work := range record.Job.Work {
			if work.Checkpoint == nil || work.Checkpoint.Patch == "" {
				continue
			}
			diff := repositoryDiff{Repository: record.Thread.Targets[work.Target].Repo.String()}
			patch, err := req.client.Patch(req.Context(), record.Job.ID, diff.Repository)
			if err != nil && !command.Refused(err, command.NotFound) {
				return nil, err
			}
			diff.Files, diff.Cut = parseDiff(string(patch))
			diffs = append(diffs, diff)
		}
		return diffs, nil
	})
}

// Patch sends the changes to one repository as a file.
func (d *Dashboard) Patch(req *Request) error {
	patch, err := req.client.Patch(req.Context(), req.PathValue("id"), req.FormValue("repository"))
	if err == nil {
		req.download(req.PathValue("id")+".patch", "text/plain; charset=utf-8")
		_, _ = req.w.Write(patch) // the browser may have gone
	}
	return err
}

// parseDiff lays git's patch out for reading. Every file is named and counted, even when its lines are cut.
func parseDiff(patch string) (files []*fileDiff, cut bool) {
	var (
		file            *fileDiff
		old, new, shown int
	)
	for text := range strings.Lines(patch) {
		text = strings.TrimRight(text, "\r\n")
		if names, ok := strings.CutPrefix(text, "diff --git "); ok {
			file = &fileDiff{Name: fileName(names)}
			files, old, new = append(files, file), -1, -1
			continue
		}
		line := diffLine{Text: clip(maxDiffLineRunes, strings.ToValidUTF8(text, "\uFFFD"))}
		switch hunk := hunkHeader.FindStringSubmatch(text); {
		case file == nil:
			continue
		case hunk != nil:
			line.Kind = "hunk"
			old, _ = strconv.Atoi(hunk[1])
			new, _ = strconv.Atoi(hunk[2])
		case old < 0:
			file.note(line.Text)
			continue
		case strings.HasPrefix(text, "+"):
			line.Kind = "added"
			line.New = new
			file.Added++
			new++
		case strings.HasPrefix(text, "-"):
			line.Kind = "removed"
			line.Old = old
			file.Removed++
			old++
		case strings.HasPrefix(text, " "):
			line.Old = old
			line.New = new
			old, new = old+1, new+1
		}
		shown++
		if shown <= maxDiffLines {
			file.Lines = append(file.Lines, line)
		}
	}
	return files, shown > maxDiffLines
}

// fileName reads "a/NAME b/NAME". Names that differ or are quoted are shown as git wrote them.
func fileName(names string) string {
	half := len(names) / 2
	if name, ok := strings.CutPrefix(names[:half], "a/"); ok && names[half:] == " b/"+name {
		return name
	}
	return names
}

func (f *fileDiff) note(header string) {
	for _, worthNoting := range []string{"new ", "deleted ", "old mode ", "rename ", "Binary files ", "GIT binary patch"} {
		if strings.HasPrefix(header, worthNoting) {
			f.Notes = append(f.Notes, header)
		}
	}
}
