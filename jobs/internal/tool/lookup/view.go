package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/discussion"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/invisible"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	logBytes = 100_000
	// A run shows the end of the logs of its first few failed jobs.
	failedLogs, failedLogBytes = 3, 5000
)

var errLater = errors.New("it was written after this job was asked for")

// view puts what one repository has into plain text.
type view struct {
	pages  forge.Pages
	repo   job.Repo
	reader *discussion.Reader
}

func (v view) open(ctx context.Context, to link) (got page, err error) {
	switch to.subject {
	case anIssue:
		got, err = v.issue(ctx, int(to.number()))
	case aCommit:
		got.text, err = v.commit(ctx, to.id)
	case aRun:
		got.text, err = v.run(ctx, to.number())
	case aJob:
		got.text, err = v.pages.JobLog(ctx, to.number(), logBytes)
	}
	got.text = invisible.Remove(got.text)
	got.leftOut = v.reader.LeftOut
	for i := range got.leftOut {
		// The status comment must not pass these off as the request's, nor quote what may be another repository's.
		got.leftOut[i].In = job.InLinked
		got.leftOut[i].Quote = ""
	}
	return got, err
}

func (v view) issue(ctx context.Context, number int) (page, error) {
	issue, err := v.pages.Issue(ctx, number)
	if err != nil {
		return page{}, err
	} else if issue.CreatedAt.After(v.reader.At) && !issue.Author.Bot {
		return page{}, errLater
	}
	title, err := v.reader.Title(ctx, issue)
	if err != nil {
		return page{}, err
	}
	post, err := v.reader.Post(ctx, issue)
	if err != nil {
		return page{}, err
	}
	place := job.Place{Repo: v.repo, Number: number, Pull: issue.IsPull}
	talk, err := v.reader.Since(ctx, place, discussion.Known{Remark: func(int64, string) bool { return false }})
	if err != nil {
		return page{}, err
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n%s\n", title, strings.Join(append([]string{stateOf(issue)}, issue.Labels...), ", "))
	if v.reader.Edited {
		b.WriteString("What was edited after this job was asked for is left out.\n")
	}
	if talk.Omitted > 0 {
		fmt.Fprintf(&b, "There is no room for %d of the older remarks.\n", talk.Omitted)
	}
	writeRemarks(&b, append([]job.Said{post}, talk.Said...))
	for _, thread := range talk.Threads {
		fmt.Fprintf(&b, "\nA thread on %s:%d\n", thread.Path, thread.Line)
		writeRemarks(&b, thread.Said)
	}
	if issue.IsPull {
		err = v.writeChange(ctx, &b, number)
	}
	outsiders := discussion.Outsiders(append(talk.All(), post), v.repo)
	return page{text: b.String(), outsiders: outsiders}, err
}

func stateOf(issue github.Issue) string {
	state, sort := "closed", "issue"
	if issue.Open {
		state = "open"
	}
	if issue.IsPull {
		sort = "pull request"
	}
	return state + " " + sort
}

func writeRemarks(b *strings.Builder, remarks []job.Said) {
	for _, said := range remarks {
		standing := "no write access here"
		if said.Trusted {
			standing = "maintainer"
		} else if said.Bot {
			standing = "a bot"
		}
		fmt.Fprintf(b, "\n%s (%s) wrote:\n%s\n", said.Author, standing, said.Text)
	}
}

func (v view) writeChange(ctx context.Context, b *strings.Builder, number int) error {
	pull, err := v.pages.Pull(ctx, number)
	if err != nil {
		return err
	}
	fmt.Fprintf(b, "\nFrom %s at %s into %s. Merged: %t.\n", pull.Head.Name, pull.Head.SHA, pull.Base.Name, pull.Merged)
	files, err := v.pages.PullFiles(ctx, number)
	if github.IsGone(err) {
		v.reader.LeftOut.Add(job.Omission{What: job.UnreadDiff, In: job.InLinked, Count: 1})
		b.WriteString("GitHub does not give its diff.\n")
		return nil
	}
	writeFiles(b, files)
	return err
}

func writeFiles(b *strings.Builder, files []github.ChangedFile) {
	for _, file := range files {
		fmt.Fprintf(b, "\n--- %s (%s)\n%s\n", file.Path, file.Status, cmp.Or(file.Patch, "GitHub shows no diff of it."))
	}
	if len(files) >= github.MaxChangedFiles {
		b.WriteString("\nAny further files are left out.\n")
	}
}

func (v view) commit(ctx context.Context, sha string) (string, error) {
	commit, err := v.pages.ShowCommit(ctx, sha)
	var b strings.Builder
	fmt.Fprintf(&b, "Commit %s by %s\n\n%s\n", commit.SHA, commit.Author, commit.Message)
	writeFiles(&b, commit.Files)
	return b.String(), err
}

func (v view) run(ctx context.Context, id int64) (string, error) {
	jobs, err := v.pages.RunJobs(ctx, id)
	var list, logs strings.Builder
	failed := 0
	for _, one := range jobs {
		fmt.Fprintf(&list, "%s: %s, %s/actions/runs/%d/job/%d\n", one.Name, cmp.Or(one.Conclusion, "not finished"), v.pages.WebURL(), id, one.ID)
		if !one.Failed() || failed == failedLogs {
			continue
		}
		failed++
		log, err := v.pages.JobLog(ctx, one.ID, failedLogBytes)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&logs, "\nThe log of %s ends:\n%s\n", one.Name, log)
	}
	return list.String() + logs.String(), err
}

func (v view) search(ctx context.Context, query string) (got page, _ error) {
	found, err := v.pages.SearchIssues(ctx, query)
	if err != nil {
		return got, err
	}
	var lines []string
	for _, issue := range found {
		if issue.CreatedAt.After(v.reader.At) {
			continue
		}
		title, err := v.reader.Title(ctx, issue)
		if err != nil {
			return got, err
		}
		author, err := v.reader.Author(ctx, issue.Author)
		if err != nil {
			return got, err
		}
		got.outsiders = append(got.outsiders, discussion.Outsiders([]job.Said{author}, v.repo)...)
		lines = append(lines, fmt.Sprintf("#%d, %s: %s", issue.Number, stateOf(issue), title))
	}
	got.text = strings.Join(lines, "\n")
	return got, nil
}
