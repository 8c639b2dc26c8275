package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

const maxArtifacts = 200

// expectedFiles looks after what one run of a command is to write, so that nothing older is taken for it.
// Paths start at the repository's root, or are absolute.
type expectedFiles struct {
	checkout *Checkout
	command  policy.Command
	// stale are the files from before the run that are still there.
	stale map[string]sandbox.FileInfo
	// work lists the files that are part of the agent's change or its base, and so must not be removed.
	work            []string
	written         []string
	reportBytesLeft int64
}

func (c *Checkout) expectFiles(ctx context.Context, command policy.Command) (*expectedFiles, error) {
	e := &expectedFiles{
		checkout: c, command: command, stale: map[string]sandbox.FileInfo{},
		reportBytesLeft: c.workspace.factory.config.MaxReportBytes,
	}
	if c.workspace.holdsWork && (len(command.Writes) > 0 || command.Report != "" || command.Coverage != nil) {
		var err error
		if e.work, err = c.tree.Files(ctx); err != nil {
			return nil, err
		}
	}
	for _, glob := range command.Writes {
		// What a command both reads and writes is its input.
		if err := e.clear(ctx, glob, slices.Contains(command.Reads, glob)); err != nil {
			return nil, err
		}
	}
	if command.Coverage != nil {
		return e, e.clearReport(ctx, command.Coverage.File)
	}
	return e, nil
}

func (e *expectedFiles) absolute(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(e.checkout.Dir(), name)
}

// find returns what a path, a folder or a glob covers, other than folders.
func (e *expectedFiles) find(ctx context.Context, glob string) ([]sandbox.FileInfo, error) {
	box, root := e.checkout.workspace.box, path.Clean(glob)
	isGlob := strings.ContainsAny(glob, "*?[{")
	if isGlob {
		root, _ = doublestar.SplitPattern(root)
	}
	info, err := box.Stat(ctx, e.absolute(root))
	if err != nil {
		return nil, onlyFatal(err)
	}
	if !info.Mode.IsDir() && !isGlob {
		info.Path = root
		return []sandbox.FileInfo{info}, nil
	}
	entries, err := box.Walk(ctx, e.absolute(root))
	if sandbox.IsCode(err, sandbox.CodeTooLarge) {
		return nil, fmt.Errorf("look for %s: %w", glob, err)
	}
	var found []sandbox.FileInfo
	for _, entry := range entries {
		inside := fs.ValidPath(entry.Path)
		entry.Path = path.Join(root, entry.Path)
		if inside && !entry.Mode.IsDir() && !slices.Contains(strings.Split(entry.Path, "/"), ".git") &&
			(!isGlob || policy.Match([]string{glob}, entry.Path)) {
			found = append(found, entry)
		}
	}
	return found, onlyFatal(err)
}

func onlyFatal(err error) error {
	if isFatal(err) {
		return err
	}
	return nil
}

func (e *expectedFiles) clear(ctx context.Context, glob string, keep bool) error {
	found, err := e.find(ctx, glob)
	for _, file := range found {
		if _, isWork := slices.BinarySearch(e.work, file.Path); !isWork && !keep {
			if err := e.checkout.workspace.box.Remove(ctx, e.absolute(file.Path)); err == nil {
				continue
			} else if isFatal(err) {
				return err
			}
		}
		e.stale[file.Path] = file
	}
	return err
}

func (e *expectedFiles) clearReport(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	if dir, _ := doublestar.SplitPattern(name); strings.HasPrefix(dir, sandbox.Home+"/") {
		_, err := e.checkout.workspace.box.Run(ctx, sandbox.Command{Args: []string{"mkdir", "-p", dir}})
		if isFatal(err) {
			return err
		}
	}
	return e.clear(ctx, name, false)
}

// fresh returns the files that the run wrote.
func (e *expectedFiles) fresh(ctx context.Context, glob string) ([]sandbox.FileInfo, error) {
	found, err := e.find(ctx, glob)
	found = slices.DeleteFunc(found, func(file sandbox.FileInfo) bool {
		old, was := e.stale[file.Path]
		return was && old.Size == file.Size && old.ModTime.Equal(file.ModTime)
	})
	for _, file := range found {
		if _, isWork := slices.BinarySearch(e.work, file.Path); !isWork && !path.IsAbs(file.Path) {
			e.written = append(e.written, file.Path)
		}
	}
	return found, err
}

var (
	outputFlag = regexp.MustCompile(`(?i)^-(o|.*(junit|sarif|output|report|destination|result).*|.*out(-?file)?)$`)
	inputFlag  = regexp.MustCompile(`(?i)config|baseline|cov|input`)
)

// reportFile returns the file in which a process leaves its report, if the command or its arguments name one.
func (e *expectedFiles) reportFile(args []string) string {
	if e.command.ReportFile != "" {
		return e.command.ReportFile
	}
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		if !outputFlag.MatchString(flag) || inputFlag.MatchString(flag) || strings.HasPrefix(value, "-") ||
			!slices.Contains(known.ReportFiles[e.command.Report].Extensions, path.Ext(value)) {
			continue
		}
		if path.IsAbs(value) {
			return strings.TrimPrefix(path.Clean(value), e.checkout.Dir()+"/")
		}
		return path.Join(e.command.Dir, value)
	}
	return ""
}

func (e *expectedFiles) overLimit() string {
	return fmt.Sprintf("it is over the limit of %d bytes for reports", e.checkout.workspace.factory.config.MaxReportBytes)
}

func (e *expectedFiles) streamReport(invocation policy.Invocation, stream *reportBuffer) Report {
	data, err := stream.bytes()
	report := Report{Label: invocation.Label, Source: string(cmp.Or(invocation.Stream, policy.Stdout)), Data: data}
	if stream.over {
		report.Unreadable = e.overLimit()
	} else if err != nil {
		report.Data = nil
		report.Unreadable = "it could not be read"
	}
	e.reportBytesLeft -= int64(len(data))
	return report
}

func (e *expectedFiles) readReports(ctx context.Context, label, glob string) ([]Report, error) {
	files, err := e.fresh(ctx, glob)
	if len(files) == 0 {
		return []Report{{Label: label, Source: glob, Unreadable: "the command did not write it, " +
			"or it is outside the workspace and the home folder"}}, err
	}
	reports := make([]Report, len(files))
	for i, file := range files {
		if reports[i], err = e.readReport(ctx, label, file); err != nil {
			return nil, err
		}
	}
	return reports, nil
}

func (e *expectedFiles) readReport(ctx context.Context, label string, file sandbox.FileInfo) (Report, error) {
	report := Report{Label: label, Source: file.Path}
	switch {
	case !file.Mode.IsRegular():
		report.Unreadable = "it is not a regular file"
	case file.Size > e.reportBytesLeft:
		report.Unreadable = e.overLimit()
	default:
		data, err := e.checkout.workspace.box.ReadFile(ctx, e.absolute(file.Path), max(e.reportBytesLeft, 1))
		if err != nil {
			report.Unreadable = "it could not be read"
			return report, onlyFatal(err)
		}
		report.Data = data
		e.reportBytesLeft = e.reportBytesLeft - int64(len(data))
	}
	return report, nil
}

// collect adds what the command wrote to its result, and keeps that out of the agent's change.
func (e *expectedFiles) collect(ctx context.Context, result *Result) error {
	var files []sandbox.FileInfo
	for _, glob := range e.command.Writes {
		found, err := e.fresh(ctx, glob)
		if err != nil {
			return err
		}
		files = append(files, found...)
	}
	slices.SortFunc(files, func(a, b sandbox.FileInfo) int { return strings.Compare(a.Path, b.Path) })
	files = slices.CompactFunc(files, func(a, b sandbox.FileInfo) bool { return a.Path == b.Path })
	if err := e.findReportsAmong(ctx, files, result); err != nil {
		return err
	}
	if err := e.export(ctx, files, result); err != nil {
		return err
	}
	if e.command.Coverage != nil {
		e.reportBytesLeft = e.checkout.workspace.factory.config.MaxReportBytes
		reports, err := e.readReports(ctx, "", e.command.Coverage.File)
		if err != nil {
			return err
		}
		result.Coverage = &reports[0]
	}
	if !e.checkout.workspace.holdsWork {
		return nil
	}
	return e.checkout.tree.Ignore(ctx, e.written...)
}

// findReportsAmong prefers reports among the writes to what the command printed.
func (e *expectedFiles) findReportsAmong(ctx context.Context, files []sandbox.FileInfo, result *Result) error {
	looksRight := known.ReportFiles[e.command.Report].Content
	if looksRight == nil || len(e.command.Steps) > 0 || len(result.Steps) == 0 || e.reportFile(result.Steps[0].Args) != "" {
		return nil
	}
	e.reportBytesLeft = e.checkout.workspace.factory.config.MaxReportBytes
	var reports []Report
	for _, file := range files {
		// A file with a report's extension that cannot be read is not passed over: it may hold the failures.
		named := slices.Contains(known.ReportFiles[e.command.Report].Extensions, path.Ext(file.Path))
		report, err := e.readReport(ctx, "", file)
		if err != nil {
			return err
		}
		if looksRight.Match(report.Data) || (named && len(report.Data) == 0) {
			reports = append(reports, report)
		} else {
			e.reportBytesLeft += int64(len(report.Data))
		}
	}
	if len(reports) > 0 {
		result.Reports = reports
	}
	return nil
}

func (e *expectedFiles) export(ctx context.Context, files []sandbox.FileInfo, result *Result) error {
	config := e.checkout.workspace.factory.config
	skip := func(format string, args ...any) {
		result.SkippedArtifacts = append(result.SkippedArtifacts, fmt.Sprintf(format, args...))
	}
	if len(files) > maxArtifacts {
		skip("%d files are over the limit of %d artifacts.", len(files)-maxArtifacts, maxArtifacts)
		files = files[:maxArtifacts]
	}
	room := config.MaxArtifactBytes
	for _, file := range files {
		plain, err := e.isPlain(ctx, file)
		switch {
		case err != nil:
			return err
		case !plain:
			skip("%q is not a regular file inside the workspace.", file.Path)
			continue
		case file.Size > room:
			skip("%q is over the limit of %d bytes for artifacts.", file.Path, config.MaxArtifactBytes)
			continue
		}
		content, err := e.checkout.workspace.box.ReadFile(ctx, e.absolute(file.Path), max(room, 1))
		if isFatal(err) {
			return err
		} else if err != nil {
			skip("%q could not be read.", file.Path)
			continue
		}
		room -= int64(len(content))
		result.Artifacts = append(result.Artifacts, Artifact{Path: file.Path, Content: config.Redactor.Bytes(content)})
	}
	return nil
}

// isPlain reports whether a file is regular and reached without a link, which could lead to the home folder.
func (e *expectedFiles) isPlain(ctx context.Context, file sandbox.FileInfo) (bool, error) {
	if !file.Mode.IsRegular() || !fs.ValidPath(file.Path) {
		return false, nil
	}
	for dir := path.Dir(file.Path); dir != "."; dir = path.Dir(dir) {
		if info, err := e.checkout.workspace.box.Stat(ctx, e.absolute(dir)); err != nil || !info.Mode.IsDir() {
			return false, onlyFatal(err)
		}
	}
	return true, nil
}
