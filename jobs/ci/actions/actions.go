// Package actions reads a repository's GitHub workflows into the jobs that a change would run on Linux.
//
// A [Job] is plain data: one leg of its matrix, with expressions filled in, the steps whose conditions cannot hold left
// out, and the repository's own composite actions and reusable workflows written out in place. Nothing is run or
// fetched. No secret is known here, so whatever would hold one is unknown, and a variable with an unknown value is left
// out. The package knows no language: what a step is for is the caller's to tell.
//
// Reading never fails. What cannot be understood, or is over the limits, is passed over.
package actions

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

// These keep reading quick, whatever the files hold.
const (
	maxBytes   = 1 << 20
	maxWork    = 4 << 20
	maxNesting = 4
	maxLegs    = 6
)

// Job is a job of a workflow, as one leg of its matrix has it.
type Job struct {
	// File and ID name the job that the workflow's trigger starts, which may call another workflow.
	File, ID string
	// Title has the names that people gave to the job and to what it calls.
	Title string
	// Leg counts from 0, which is the most ordinary one on Linux. Unusual is set if even this one tries something rare.
	Leg     int
	Unusual bool
	// OnChanges is set if a pull request, or a push to a branch, starts it.
	OnChanges bool
	// Doubtful is set if its condition or its machine is unknown, or if it is allowed to fail.
	Doubtful bool
	Services []Service
	Steps    []Step
}

// Step runs a script, or uses an action of another repository.
type Step struct {
	// File and Line say where it is written.
	File string
	Line int
	// Run is a script for sh or bash, which has an [expression.Gap] for each unknown value.
	Run string
	// Uses is the action in lower case, and Ref what follows its @. With has its known inputs, by names in lower case.
	Uses, Ref string
	With      map[string]string
	// Dir is where it starts, from the root that the caller named. It is absolute, and may lie outside that root.
	Dir string
	// Env has the variables of the workflow, the job, the earlier steps and this one.
	Env map[string]string
}

// Service is a container that runs beside a job.
type Service struct {
	File string
	Line int
	// Name is its key, and Image its image with the tag.
	Name, Image string
	Env         map[string]string
	// Port is the first that the job can reach it on, or 0 for the image's own.
	Port int
}

// Read returns the jobs, in the order of their files. Root is the absolute path at which the repository will stand.
func Read(tree fs.FS, root string) []Job {
	r := reader{tree: tree, root: root, files: map[string]*yamlfile.Value{}, bytesLeft: maxBytes, workLeft: maxWork}
	entries, _ := fs.ReadDir(tree, ci.WorkflowFolder)
	// The likeliest files come first, in case the limits are reached.
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return unlikeliness(a.Name()) - unlikeliness(b.Name()) })
	var jobs []Job
	for _, entry := range entries {
		name := path.Join(ci.WorkflowFolder, entry.Name())
		if !ci.IsWorkflow(name) || !entry.Type().IsRegular() {
			continue
		}
		event, onChanges := eventOf(get(r.file(name), "on"))
		if event == "" {
			continue
		}
		for _, job := range r.workflow(name, r.contextOf(event), nil, 0) {
			job.OnChanges = onChanges
			jobs = append(jobs, job)
		}
	}
	return jobs
}

func unlikeliness(file string) int {
	if strings.Contains(file, "test") || strings.HasPrefix(strings.ToLower(file), "ci") || strings.HasPrefix(file, "build") {
		return 0
	}
	return 1
}

// reader has one allowance for all the files of a repository.
type reader struct {
	tree  fs.FS
	root  string
	files map[string]*yamlfile.Value
	// bytesLeft counts what is parsed, and workLeft what is made of it, since actions and legs multiply a file.
	bytesLeft, workLeft int
}

func (r *reader) spend(work int) bool {
	r.workLeft -= work
	return r.workLeft > 0
}

// file returns nil for one that cannot be read.
func (r *reader) file(name string) *yamlfile.Value {
	if parsed, seen := r.files[name]; seen || r.bytesLeft <= 0 {
		return parsed
	}
	content := ci.Read(r.tree, name)
	r.bytesLeft -= len(content)
	parsed, mistake := yamlfile.Parse(content)
	if mistake != nil {
		parsed = nil
	}
	r.files[name] = parsed
	return parsed
}

// get follows keys, and returns nil where one is missing.
func get(v *yamlfile.Value, keys ...string) *yamlfile.Value {
	for _, key := range keys {
		i := slices.IndexFunc(entriesOf(v), func(e yamlfile.Entry) bool { return e.Key == key })
		if i < 0 {
			return nil
		}
		v = v.Entries[i].Value
	}
	return v
}

func entriesOf(v *yamlfile.Value) []yamlfile.Entry {
	if v == nil {
		return nil
	}
	return v.Entries
}

// itemsOf lets a single item stand for a list.
func itemsOf(v *yamlfile.Value) []*yamlfile.Value {
	switch {
	case v == nil:
		return nil
	case v.Kind == yamlfile.Text:
		return []*yamlfile.Value{v}
	}
	return v.Items
}

func textOf(v *yamlfile.Value, keys ...string) string {
	if found := get(v, keys...); found != nil && found.Kind == yamlfile.Text {
		return found.Text
	}
	return ""
}
