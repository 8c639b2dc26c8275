package github

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/errand-bot/errand/sandbox/capped"
)

// How much of a log's end is searched for the last error.
const logWindowBytes = 4 << 20

var logNoise = regexp.MustCompile(`(?m)^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-9;]*[A-Za-z]|\r`)

// CIResult is the latest check run or commit status of one name.
type CIResult struct {
	ID         int64
	Name       string
	Conclusion Conclusion // empty while it runs
	Summary    string
	HasLog     bool // a job of GitHub Actions: pass its ID to JobLog
}

// Failed reports whether the result is a failure, as opposed to a success, a cancellation or no result yet.
func (c CIResult) Failed() bool { return c.Conclusion == Failure || c.Conclusion == TimedOut }

func commitPath(sha string) string { return "/commits/" + url.PathEscape(sha) }

// CIResults lists the check runs and statuses of a commit, without the App's own.
func (r *Repo) CIResults(ctx context.Context, sha string) ([]CIResult, error) {
	runs, err := list(ctx, r.send, request{
		op: "read the CI results", needs: permissions{checks: read}, path: commitPath(sha) + "/check-runs",
		field: "check_runs", polled: true,
	}, same[*gh.CheckRun])
	if err != nil {
		return nil, err
	}
	statuses, err := list(ctx, r.send, request{
		op: "read the CI results", needs: permissions{statuses: read}, path: commitPath(sha) + "/status",
		field: "statuses", polled: true,
	}, statusResult)
	if err != nil {
		return nil, err
	}
	var results []CIResult
	for _, run := range runs {
		if output := run.GetOutput(); run.GetApp().GetID() != r.app.config.AppID {
			results = append(results, CIResult{
				ID: run.GetID(), Name: run.GetName(), Conclusion: Conclusion(run.GetConclusion()),
				Summary: strings.TrimSpace(output.GetTitle() + "\n\n" + output.GetSummary() + "\n\n" + output.GetText()),
				HasLog:  run.GetApp().GetSlug() == "github-actions",
			})
		}
	}
	return append(results, statuses...), nil
}

func statusResult(status *gh.RepoStatus) CIResult {
	result := CIResult{ID: status.GetID(), Name: status.GetContext(), Summary: status.GetDescription()}
	switch status.GetState() {
	case "success":
		result.Conclusion = Success
	case "failure", "error":
		result.Conclusion = Failure
	}
	return result
}

// JobLog returns at most maxBytes of a GitHub Actions job's log, without timestamps and colours. It ends at the last
// error, since what follows is only the runner cleaning up.
func (r *Repo) JobLog(ctx context.Context, jobID int64, maxBytes int) (string, error) {
	req := request{
		op: "read the CI log", needs: permissions{actions: read},
		path: "/actions/jobs/" + strconv.FormatInt(jobID, 10) + "/logs",
	}
	err := r.do(context.WithValue(ctx, stopAtRedirect{}, true), req)
	redirect, ok := errors.AsType[*Error](err)
	if ok && redirect.location != "" && !strings.HasSuffix(redirect.location, req.path) {
		return r.downloadLog(ctx, req.op, redirect.location, maxBytes)
	}
	if err == nil {
		return "", &Error{Kind: ErrRejected, Op: req.op, Message: "the reply does not say where the log is"}
	}
	if ok && redirect.location != "" { // to the same call on the repository's new name
		before := r.Ref()
		if _, err := r.Info(ctx); err != nil {
			return "", err
		}
		if r.Ref() != before {
			return r.JobLog(ctx, jobID, maxBytes)
		}
	}
	return "", err
}

func (r *Repo) downloadLog(ctx context.Context, op, address string, maxBytes int) (string, error) {
	window := capped.Tail{Max: logWindowBytes}
	// GitHub chooses the storage host, but may not lead us from HTTPS down to HTTP.
	allowed := func(target *url.URL) bool { return target.Scheme == "https" || target.Scheme == r.app.api.Scheme }
	err := r.app.download(ctx, op, address, allowed, func(body io.Reader) error {
		_, err := io.Copy(&window, body)
		return err
	})
	if err != nil {
		return "", err
	}
	log, _ := window.Bytes()
	return logTail(log, maxBytes), nil
}

func logTail(log []byte, maxBytes int) string {
	if at := bytes.LastIndex(log, []byte("##[error]")); at >= 0 {
		if end := bytes.IndexByte(log[at:], '\n'); end >= 0 {
			log = log[:at+end+1]
		}
	}
	log = logNoise.ReplaceAll(log, nil)
	if len(log) > maxBytes {
		log = log[len(log)-max(maxBytes, 0):]
		if _, rest, _ := bytes.Cut(log, []byte("\n")); len(rest) > 0 {
			log = rest
		}
	}
	return strings.ToValidUTF8(string(log), "")
}
