package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/templates/markdown"
)

// The exit statuses of errand run, beside 0 and 1.
const (
	exitNotReady exitStatus = 2
	exitWaiting  exitStatus = 3
)

func runCommand() *cobra.Command {
	var (
		request      jobs.LocalRequest
		resume, kind string
	)
	run := &cobra.Command{
		Use:   `run "TASK"`,
		Short: "Do a job on a local repository, and leave a branch and a proof",
		Long: `Do a job on a local repository, with no GitHub App. It starts from the last commit of the branch that is checked
out, asks here if it must, and leaves a branch and a proof. Your working tree is not touched.

It exits 0 when it is done, 2 when the checks would make the change a draft, 3 when it is left waiting, and 1 when it
failed or was cancelled. --resume goes on with a waiting, failed or cancelled job; TASK is then an answer or an
instruction.`,
		RunE: bare(func(c *call) error {
			text := strings.Join(c.args, " ")
			if strings.TrimSpace(text) == "" && resume == "" {
				return errors.New(`say what you want done: errand run "TASK"`)
			}
			named, known := job.ParseLabel("errand:" + kind)
			if kind != "" && (!known || named.Spec().NeedsPull) {
				return fmt.Errorf("--kind is %q: use fix, enhance, coverage, security, ask or reproduce", kind)
			}
			request.Task = text
			request.Kind = named
			var err error
			if resume == "" {
				if request.Folder, err = repositoryAt(c.ctx, request.Folder, c.out); err != nil {
					return err
				}
			}
			if err := c.open(app.Needs{Agent: true}); err != nil {
				return err
			}
			local := localRun{call: c, keys: newKeyboard(c.InOrStdin(), c.out)}
			if c.cfg.File != "" {
				local.configFlag = " --config " + shellQuote(c.cfg.File)
			}
			if resume != "" {
				err = local.resume(resume, text, request.Profile)
			} else {
				local.id, err = c.client.SubmitLocal(c.ctx, request)
			}
			if err != nil {
				return err
			}
			return local.attend()
		}),
	}
	run.Flags().StringVarP(&request.Folder, "repo", "C", ".", "the repository's `folder`")
	run.Flags().StringVar(&resume, "resume", "", "go on with the job of this `id`")
	run.Flags().StringVar(&request.Profile, "profile", "", profileHelp)
	run.Flags().StringVar(&kind, "kind", "", kindHelp)
	run.Flags().BoolVar(&request.Plan, "plan", false, planHelp)
	run.MarkFlagsMutuallyExclusive("resume", "plan")
	run.Flags().StringVar(&request.Snapshot, "snapshot", "", snapshotHelp)
	run.MarkFlagsMutuallyExclusive("resume", "snapshot")
	return run
}

// repositoryAt returns the top of the repository that holds a folder, and says if it has work that the job will not see.
func repositoryAt(ctx context.Context, folder string, out io.Writer) (string, error) {
	top, err := findRepository(ctx, folder, "--show-toplevel")
	if err != nil {
		return "", err
	}
	if _, err := gitIn(ctx, folder, "rev-parse", "--verify", "HEAD"); err != nil {
		return "", fmt.Errorf("%s has no commit yet: make one first", top)
	}
	if _, err := gitIn(ctx, folder, "symbolic-ref", "HEAD"); err != nil {
		return "", fmt.Errorf("%s is not on a branch: switch to the one that the work should start from", top)
	}
	if changes, _ := gitIn(ctx, folder, "status", "--porcelain"); changes != "" {
		fmt.Fprintln(out, "Note: the job starts from your last commit, and does not see what is uncommitted.")
	}
	return top, nil
}

// localRun is a job that is attended from a terminal.
type localRun struct {
	*call
	keys       keyboard
	id         string
	configFlag string
}

func (l *localRun) resume(id, text, profile string) error {
	record, err := l.client.Job(l.ctx, id)
	if err != nil {
		return err
	}
	l.id = id
	switch {
	case !record.Job.Place.Repo.Local():
		return fmt.Errorf("job %s belongs to %s: answer or retry it there", id, record.Job.Place)
	case !record.Live(), profile != "": // only a retry can change the profile
		l.id, err = l.client.Do(l.ctx, id, command.Retry{Instruction: text, Profile: profile})
		return err
	case text == "":
		return nil
	case record.Job.WaitingFor(job.ForAnswer):
		return l.steer(command.Answer{Text: text})
	}
	return l.steer(command.Instruct{Text: text})
}

func (l *localRun) steer(what command.Command) error {
	_, err := l.client.Do(l.ctx, l.id, what)
	return err
}

// attend runs the job, and puts each of its waits to the person at the keyboard.
func (l *localRun) attend() error {
	fmt.Fprintf(l.out, "Job %s\n", l.id)
	for {
		record, err := l.client.Run(l.ctx, l.id, l.out)
		if err != nil {
			return err
		}
		if record.Job.Wait == nil {
			return l.printOutcome(record)
		}
		if err := l.settle(record); errors.Is(err, io.EOF) {
			fmt.Fprintf(l.out, "\n\nThe job is waiting, with its work kept. To go on: errand run%s --resume %s\n", l.configFlag, l.id)
			return exitWaiting
		} else if err != nil {
			return err
		}
	}
}

func (l *localRun) settle(record *job.Record) error {
	switch wait := record.Job.Wait; wait.For {
	case job.ForAnswer:
		question, err := l.service.Explain(l.ctx, record)
		if err != nil {
			return err
		}
		answer, err := l.keys.ask(l.ctx, "\n"+markdown.Display(question)+"\n\nYour answer (Enter takes the assumption): ")
		if err != nil {
			return err
		}
		return l.steer(command.Answer{Text: answer})
	case job.ForPlan:
		return l.settlePlan(record)
	case job.ForHost:
		answer, err := l.keys.ask(l.ctx, fmt.Sprintf("\nThe network policy blocks %s. %s\nAllow it for this job? [y/N] ", wait.Hosts[0], wait.Why))
		switch {
		case err != nil:
			return err
		case strings.HasPrefix(strings.ToLower(answer), "y"):
			return l.steer(command.Allow{Host: wait.Hosts[0]})
		case wait.Why == "":
			return io.EOF // set-up cannot go on without it
		}
		return l.steer(command.Continue{})
	default:
		return l.settleBudget(wait)
	}
}

func (l *localRun) settlePlan(record *job.Record) error {
	plan, err := l.service.Explain(l.ctx, record)
	if err != nil {
		return err
	}
	fmt.Fprintf(l.out, "\n%s\n", markdown.Display(plan))
	for {
		answer, err := l.keys.ask(l.ctx, "\nType y to build it, n to cancel, or what to change: ")
		if err != nil {
			return err
		}
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "": // a key that was pressed while the agent worked approves nothing
		case "y", "yes":
			return l.steer(command.Continue{})
		case "n", "no":
			return l.steer(command.Cancel{})
		default:
			return l.steer(command.Answer{Text: answer})
		}
	}
}

func (l *localRun) settleBudget(wait *job.Wait) error {
	fmt.Fprintf(l.out, "\nThe spending limit of $%.2f for the %s has been reached (limits.%[2]s_usd).\n", wait.LimitUSD, wait.Limit)
	if !wait.Deadline.IsZero() {
		// A job's budget does not lift the installation's limits.
		if _, err := l.keys.ask(l.ctx, "Enter tries again: "); err != nil {
			return err
		}
		return l.steer(command.Continue{})
	}
	for {
		answer, err := l.keys.ask(l.ctx, "A new limit for this job, in dollars: ")
		if err != nil {
			return err
		}
		usd, err := strconv.ParseFloat(strings.TrimPrefix(answer, "$"), 64)
		if err != nil {
			continue
		}
		err = l.steer(command.Budget{USD: usd})
		if !command.Refused(err, command.Invalid) {
			return err
		}
		fmt.Fprintf(l.out, "Refused: %v.\n", err)
	}
}

func (l *localRun) printOutcome(record *job.Record) error {
	if record.Job.State != job.Succeeded {
		explanation, err := l.service.Explain(l.ctx, record)
		if err != nil {
			return err
		}
		// The commands that it suggests must find the same data folder.
		fmt.Fprintf(l.out, "\n%s\n", strings.ReplaceAll(markdown.Display(explanation), "`errand ", "`errand"+l.configFlag+" "))
		return exitStatus(1)
	}
	if claims := record.Job.Claims; claims.Title != "" {
		fmt.Fprintf(l.out, "\nThe agent says: %s\n%s\n", claims.Title, claims.Summary)
	}
	switch record.Job.Outcome {
	case job.Answered:
		return nil
	case job.Tried:
		return l.printReproduction()
	}
	result := l.service.Summarise(record).Results[0]
	printResult(l.out, result)
	strays := record.Job.Work[0].Strays
	if len(strays.Ignored) > 0 {
		fmt.Fprintf(l.out, "Left out:      %q, which the agent wrote and git ignores\n", strays.Ignored)
	}
	if len(strays.Litter) > 0 {
		fmt.Fprintf(l.out, "Left out:      %q, as litter\n", strays.Litter)
	}
	if result.Branch == "" {
		fmt.Fprintln(l.out, "\nNothing was changed, so there is no branch.")
	} else {
		fmt.Fprintf(l.out, "\nSee the change:   git diff %s\n", shellQuote(record.Thread.Targets[0].Base+"..."+result.Branch))
		fmt.Fprintf(l.out, "Merge it:         errand%s jobs apply %s\nOr drop it:       errand%[1]s jobs discard %[2]s\n", l.configFlag, record.Job.ID)
	}
	if strings.HasPrefix(result.Proof, "s3://") {
		result.Proof = "proof-" + l.id
		fmt.Fprintf(l.out, "Fetch the proof:  errand%s jobs proof %s %s\n", l.configFlag, l.id, result.Proof)
	}
	fmt.Fprintf(l.out, "Verify the proof: errand verify --key <(errand key%s) %s\n", l.configFlag, shellQuote(result.Proof))
	if !result.Ready {
		return exitNotReady
	}
	return nil
}

func (l *localRun) printReproduction() error {
	checks, err := l.client.Checks(l.ctx, l.id)
	if err != nil {
		return err
	}
	found := cmp.Or(checks[0].Evidence.Reproduction, &proof.Reproduction{})
	fmt.Fprintf(l.out, "\n%s\nResult:          %s\n", found.Patch, checks[0].Evidence.Reason)
	if search := found.Bisection; search != nil {
		fmt.Fprintf(l.out, "First fails:     %s\n", cmp.Or(search.Detail, search.FirstBad+" "+search.Subject))
	}
	fmt.Fprintf(l.out, "Fetch the proof: errand%s jobs proof %s proof-%[2]s\n", l.configFlag, l.id)
	if found.Result != proof.Reproduced {
		return exitNotReady
	}
	return nil
}

func shellQuote(word string) string {
	if strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
