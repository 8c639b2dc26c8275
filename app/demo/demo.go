// Package demo shows one job from start to end on a small sample repository. GitHub is a stand-in, and so is the
// model unless the user brings their own. The server, the sandbox, git, the checks and the signature are real.
//
// It uses the server only as an operator and a maintainer could, and keeps everything in a temporary folder.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/jobs/verify"
	"github.com/errand-bot/errand/templates/markdown"
)

// refresh is how often the thread is looked at, as a person would.
const refresh = 50 * time.Millisecond

// Demo says how to run the demonstration.
type Demo struct {
	Out io.Writer
	// Log gets the server's warnings.
	Log io.Writer
	// Ask gets a line from the person watching. Without it, the demo answers by itself.
	Ask func(ctx context.Context, prompt string) (string, error)
	// Live is the model to use in place of the scripted one.
	Live *config.Model
	// Browse, if set, is given a link to the dashboard, which then stays until the context ends. With AnswerOnTheWeb,
	// questions are left for the person to answer there.
	Browse         func(link string)
	AnswerOnTheWeb bool
}

// Run plays the demo. It fails unless the job ends in a pull request whose proof verifies.
func (d Demo) Run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "errand-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	w := &world{}
	defer w.close()
	if err := d.setUp(ctx, w, dir); err != nil {
		return fmt.Errorf("set up the demo: %w", err)
	}

	model := "The model is scripted: it plays back fixed steps, and no AI is involved. --live uses your own."
	if d.Live != nil {
		model = fmt.Sprintf("The model is your own, %s, and its calls cost money.", d.Live.Name)
	}
	fmt.Fprintf(d.Out, "GitHub is a stand-in on this machine.\n%s\nThe server, the sandbox, git, the checks and the signature are real.\n", model)

	issue := w.repo.OpenIssue(w.maintainer, issueTitle, issueBody, "errand")
	d.show("maintainer opened demo/bills#1 and labelled it errand", issueTitle+"\n\n"+issueBody)
	if d.Browse != nil {
		return d.playOnTheWeb(ctx, w, issue, dir)
	}
	return d.play(ctx, w, issue, dir)
}

func (d Demo) play(ctx context.Context, w *world, issue *githubtest.Issue, dir string) error {
	if err := d.follow(ctx, w, issue); err != nil {
		return err
	}
	if len(w.repo.Pulls()) == 0 {
		return errors.New("the job ended with no pull request")
	}
	return d.showResult(ctx, w, dir)
}

func (d Demo) show(heading, body string) {
	fmt.Fprintf(d.Out, "\n━━ %s\n", heading)
	for line := range strings.Lines(body) {
		fmt.Fprintln(d.Out, strings.TrimRight("   "+line, " \n"))
	}
}

// follow prints the thread as it unfolds, and answers the questions, until the job has ended.
func (d Demo) follow(ctx context.Context, w *world, issue *githubtest.Issue) error {
	shown, answered := map[int64]string{}, ""
	for {
		// The job is read before the thread, so that whatever it says has been posted is then shown.
		newest, err := w.server.Jobs.As(command.Operator()).List(ctx, jobs.Filter{Limit: 1})
		if err != nil {
			return err
		}
		labels := issue.Labels()
		d.showNews(issue.CommentsBy(w.github.Bot()), shown)

		for _, record := range newest.Records {
			switch one := record.Job; {
			case one.State == job.Succeeded && slices.Contains(labels, one.State.Label()):
				return nil
			case one.State == job.Failed || one.State == job.Cancelled:
				explanation, err := w.server.Jobs.Explain(ctx, record)
				return errors.Join(fmt.Errorf("the job did not finish. %s", markdown.Display(explanation)), err)
			case one.Wait != nil && one.Wait.Comment != 0:
				// A reply that answers nothing leaves the same wait, with something heard.
				if state := fmt.Sprint(one.Wait.Key, one.Wait.Heard); state != answered {
					answered = state
					if err := d.reply(ctx, w, issue, one.Wait); err != nil {
						return err
					}
				}
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(refresh):
		}
	}
}

// showNews prints the comments that are new, and the first line of the status comment when that has changed.
func (d Demo) showNews(comments []githubtest.Comment, shown map[int64]string) {
	for i, comment := range comments {
		heading, text := "errand[bot] commented", markdown.Display(comment.Body)
		if i == 0 {
			heading = "errand[bot]'s status comment now says"
			text, _, _ = strings.Cut(text, "\n")
		}
		if shown[comment.ID] != text {
			shown[comment.ID] = text
			d.show(heading, text)
		}
	}
}

func (d Demo) reply(ctx context.Context, w *world, issue *githubtest.Issue, wait *job.Wait) error {
	if d.AnswerOnTheWeb {
		fmt.Fprintln(d.Out, "\nYou are the maintainer. Answer on the dashboard.")
		return nil
	}
	if wait.For != job.ForAnswer {
		return fmt.Errorf("the job waits for something that the demo does not grant: %s", wait.For)
	}
	answer := "1"
	if len(wait.Question.Options) == 0 {
		answer = "/errand continue"
	}
	if d.Ask != nil {
		typed, err := d.Ask(ctx, fmt.Sprintf("\nYou are the maintainer. Your reply [%s]: ", answer))
		if err != nil && (!errors.Is(err, io.EOF) || ctx.Err() != nil) {
			return errors.Join(ctx.Err(), err)
		}
		if typed != "" {
			answer = typed
		}
	}
	issue.Comment(w.maintainer, answer)
	d.show("maintainer commented", answer)
	return nil
}

func (d Demo) showResult(ctx context.Context, w *world, dir string) error {
	pull := w.repo.Pulls()[0].View()
	d.show(fmt.Sprintf("errand[bot] opened demo/bills#%d: %s", pull.Number, pull.Title), markdown.Display(pull.Body))
	diff, err := w.git(ctx, "diff", pull.BaseSHA, pull.HeadSHA)
	if err != nil {
		return fmt.Errorf("read the change: %w", err)
	}
	d.show("The change, on "+pull.Head, diff)

	address, err := github.ParsePullURL(pull.URL)
	if err != nil {
		return err
	}
	keys, err := w.server.Jobs.PublicKeys()
	if err != nil {
		return err
	}
	verifier := verify.Verifier{Keys: keys, Dir: filepath.Join(dir, "verify")}
	statement, err := verifier.PullRequest(ctx, address, func(context.Context) (string, error) { return w.repo.Installation().Token(), nil })
	if err != nil {
		return fmt.Errorf("verify the proof: %w", err)
	}
	d.show("errand verify", fmt.Sprintf("The proof at %s\nis intact, and its signature is verified.\nVerdict: %s (%s)",
		proof.Ref(statement.Head.Commit), statement.Verdict, statement.Reason))
	return nil
}
