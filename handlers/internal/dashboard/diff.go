package dashboard

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/job"
)

// How much a page starts with, in all and of one file. The rest is loaded on demand, pageRows at a time.
const (
	pageRows, pageBytes = 5000, 2 << 20
	fileRows, fileBytes = 1500, 512 << 10
)

type diffTab struct {
	// Net is set if this is the change of the whole thread, and One if it is a single file's.
	Net, One     bool
	Repositories []*repositoryDiff
}

type repositoryDiff struct {
	Repository string
	// Gone is set if the server no longer keeps the change.
	Gone           bool
	Files          []*fileDiff
	Added, Removed int
}

type fileDiff struct {
	*filePatch
	// Folder and Base make up the name that is shown.
	Folder, Base string
	Generated    bool
	Lines        []diffLine
	// Left counts the rows after Lines, and More is the address of the next of them.
	Left int
	More string
}

// Diff shows the changes of a job or of its whole thread: every file, or the one that is asked for from some row on.
func (d *Dashboard) Diff(req *Request) error {
	from, err := strconv.Atoi(cmp.Or(req.FormValue("from"), "0"))
	if err != nil || from < 0 {
		return &problem{http.StatusBadRequest, "The offset is not a number of lines. Open the diff from its tab."}
	}
	return d.showJob(req, "diff", func(view jobView) (any, error) {
		tab := diffTab{Net: req.ofThread(), One: req.Form.Has("file")}
		read := req.ownChange
		if tab.Net {
			read = req.netChange
		}
		all, err := read(view.Record)
		if err != nil {
			return nil, err
		}
		for _, diff := range all {
			if !tab.One {
				diff.loadSmallest(req)
			} else if !diff.loadOnly(req, from) {
				continue
			}
			tab.Repositories = append(tab.Repositories, diff)
		}
		if tab.One && tab.Repositories == nil {
			return nil, &problem{http.StatusNotFound, "That file is not part of the change as it now stands. Open the diff from its tab."}
		}
		return tab, nil
	})
}

// Patch sends the changes to one repository as a file.
func (d *Dashboard) Patch(req *Request) error {
	record, err := req.client.Job(req.Context(), req.PathValue("id"))
	if err != nil {
		return err
	}
	var patch []byte
	if repository := req.FormValue("repository"); req.ofThread() {
		target := slices.IndexFunc(record.Thread.Targets, func(t job.Target) bool { return strings.EqualFold(t.Repo.String(), repository) })
		if target < 0 {
			return &problem{http.StatusNotFound, "The thread has no such repository. Download the patch from the diff's tab."}
		}
		patch, err = req.client.NetPatch(req.Context(), record.Job.ID, target)
	} else {
		patch, err = req.client.Patch(req.Context(), record.Job.ID, repository)
	}
	if err == nil {
		req.download(record.Job.ID+".patch", "text/plain; charset=utf-8")
		_, _ = req.w.Write(patch) // the browser may have gone
	}
	return err
}

func (req *Request) ofThread() bool { return req.FormValue("of") == "thread" }

func (req *Request) ownChange(record *job.Record) (diffs []*repositoryDiff, _ error) {
	for _, work := range record.Job.Work {
		if !hasPatch(work) {
			continue
		}
		repository := record.Thread.Targets[work.Target].Repo.String()
		patch, err := req.client.Patch(req.Context(), record.Job.ID, repository)
		if err != nil && !command.Refused(err, command.NotFound) {
			return nil, err
		}
		diffs = append(diffs, newDiff(repository, string(patch), err != nil, work.Generated...))
	}
	return diffs, nil
}

func (req *Request) netChange(record *job.Record) (diffs []*repositoryDiff, _ error) {
	for i, target := range record.Thread.Targets {
		patch, err := req.client.NetPatch(req.Context(), record.Job.ID, i)
		if err != nil && !command.Refused(err, command.NotFound) {
			return nil, err
		}
		var marked []string
		for _, work := range record.Job.Work {
			if work.Target == i {
				marked = work.Generated
			}
		}
		diffs = append(diffs, newDiff(target.Repo.String(), string(patch), err != nil, marked...))
	}
	return diffs, nil
}

// newDiff names and counts every file of a patch, folder by folder, and loads the lines of none. Marked are the files
// that the repository calls generated.
func newDiff(repository, patch string, gone bool, marked ...string) *repositoryDiff {
	marked = slices.Sorted(slices.Values(marked))
	diff := &repositoryDiff{Repository: repository, Gone: gone}
	for _, file := range parsePatch(patch) {
		folder, base := path.Split(legible(file.Path))
		_, isMarked := slices.BinarySearch(marked, file.Path)
		diff.Files = append(diff.Files, &fileDiff{filePatch: file, Folder: folder, Base: base, Generated: isMarked || file.generated()})
		diff.Added += file.Added
		diff.Removed += file.Removed
	}
	slices.SortStableFunc(diff.Files, func(a, b *fileDiff) int { return strings.Compare(a.Folder, b.Folder) })
	return diff
}

// loadSmallest fills the page from the smallest file up, and with generated ones last, so that no large file crowds a small fix out.
func (diff *repositoryDiff) loadSmallest(req *Request) {
	weight := func(file *fileDiff) int {
		if file.Generated {
			return pageRows + len(file.rows)
		}
		return len(file.rows)
	}
	rows, bytes := pageRows, pageBytes
	for _, file := range slices.SortedStableFunc(slices.Values(diff.Files), func(a, b *fileDiff) int { return weight(a) - weight(b) }) {
		shown := 0
		if len(file.rows) <= min(rows, fileRows) && file.bytes <= min(bytes, fileBytes) {
			shown = len(file.rows)
			rows -= shown
			bytes -= file.bytes
		}
		diff.load(req, file, 0, shown)
	}
}

// loadOnly narrows the diff to the file that a request names, and reports whether it has that.
func (diff *repositoryDiff) loadOnly(req *Request, from int) bool {
	i := slices.IndexFunc(diff.Files, func(file *fileDiff) bool { return file.Path == req.FormValue("file") })
	if repository := req.FormValue("repository"); i < 0 || repository != "" && repository != diff.Repository {
		return false
	}
	file := diff.Files[i]
	diff.Files = []*fileDiff{file}
	from = min(from, len(file.rows))
	diff.load(req, file, from, min(from+pageRows, len(file.rows)))
	return true
}

func (diff *repositoryDiff) load(req *Request, file *fileDiff, from, to int) {
	for i, line := range file.lines() {
		if i >= to {
			break
		} else if i >= from {
			file.Lines = append(file.Lines, line)
		}
	}
	file.Left = len(file.rows) - to
	query := url.Values{"repository": {diff.Repository}, "file": {file.Path}, "from": {strconv.Itoa(to)}}
	if req.ofThread() {
		query.Set("of", "thread")
	}
	file.More = req.URL.Path + "?" + query.Encode()
}

// anchor is the id of a file's part of the diff, which a concern can link to without reading the patch.
func anchor(repository, path string) string {
	return fmt.Sprintf("file-%.6x", sha256.Sum256([]byte(repository+":"+path)))
}
