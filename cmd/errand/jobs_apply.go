package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs/job"
)

// checkout is a person's own repository.
type checkout string

// git runs no hook: a repository may keep its hooks among the files that the agent has written.
func (c checkout) git(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", string(c), "-c", "core.hooksPath=" + os.DevNull}, args...)...)
	cmd.Stdin = stdin
	output, err := cmd.CombinedOutput()
	text := strings.TrimSpace(string(output))
	if err != nil {
		return "", errors.New(cmp.Or(text, err.Error()))
	}
	return text, nil
}

func (c checkout) head(ctx context.Context, ref string) string {
	commit, _ := c.git(ctx, nil, "rev-parse", "--quiet", "--verify", ref)
	return commit
}

func (c checkout) merge(ctx context.Context, branch string) (string, error) {
	if c.head(ctx, "MERGE_HEAD") != "" {
		return "", fmt.Errorf("%s is in the middle of a merge: finish that first", c)
	}
	if err := c.checkUntracked(ctx, branch); err != nil {
		return "", err
	}
	output, err := c.git(ctx, nil, "merge", "--no-edit", "refs/heads/"+branch)
	if err != nil {
		_, _ = c.git(context.WithoutCancel(ctx), nil, "merge", "--abort") // there is none if git refused to begin
		return "", fmt.Errorf("nothing was applied. To settle it yourself: git merge %s\n%w", shellQuote(branch), err)
	}
	return output, nil
}

// checkUntracked refuses a branch that adds a file where the person has one that git ignores. A merge would replace that
// without a word, even with --no-overwrite-ignore.
func (c checkout) checkUntracked(ctx context.Context, branch string) error {
	added, err := c.git(ctx, nil, "diff", "--name-only", "-z", "--no-renames", "--diff-filter=A", "HEAD...refs/heads/"+branch, "--")
	if err != nil || added == "" {
		return err
	}
	names := strings.Split(strings.TrimSuffix(added, "\x00"), "\x00")
	mine, err := c.git(ctx, nil, append([]string{"--literal-pathspecs", "ls-files", "-z", "--others", "--"}, names...)...)
	if first, _, found := strings.Cut(mine, "\x00"); found {
		return fmt.Errorf("nothing was applied, because %s would replace your own %q, which git does not track: move that away first", branch, first)
	}
	return err
}

func applyCommand() *cobra.Command {
	var folder, name string
	cmd := &cobra.Command{
		Use: "apply ID", Short: "Bring a thread's changes into your checkout", Args: needs(1), ValidArgsFunction: completeJobs(),
		Long: `Merge the branch that ` + "`errand run`" + ` made into the one that you have checked out. The changes of an unfinished job, or of
one from GitHub, are applied to your files instead, and left uncommitted. If they do not fit, nothing is changed.`,
	}
	cmd.Flags().StringVarP(&folder, "repo", "C", "", "the checkout's `folder` (default: the job's, or else this one)")
	cmd.Flags().StringVar(&name, "repository", "", "which `owner/name` of a job that has several")
	cmd.RunE = withRecords(func(c *call) error {
		record, err := c.client.Job(c.ctx, c.args[0])
		if err != nil {
			return err
		}
		targets := record.Thread.Targets
		i := slices.IndexFunc(targets, func(t job.Target) bool {
			return strings.EqualFold(t.Repo.String(), name) || (name == "" && len(targets) == 1)
		})
		if i < 0 {
			return fmt.Errorf("name one of %v with --repository", record.Thread.Repos())
		}
		target := targets[i]
		top, err := checkout(cmp.Or(folder, target.Repo.Folder, ".")).git(c.ctx, nil, "rev-parse", "--show-toplevel")
		if err != nil {
			return fmt.Errorf("%w; name a checkout of %s with --repo", err, target.Repo)
		}
		if mine := checkout(top); target.Repo.Local() && target.Head != "" && mine.head(c.ctx, "refs/heads/"+target.Branch) != "" {
			output, err := mine.merge(c.ctx, target.Branch)
			if err == nil {
				fmt.Fprintf(c.out, "%s\nMerged %s.\n", output, target.Branch)
			}
			return err
		}
		patch, err := c.client.ThreadPatch(c.ctx, c.args[0], i)
		if err != nil {
			return err
		}
		if _, err := checkout(top).git(c.ctx, bytes.NewReader(patch), "apply", "--whitespace=nowarn"); err != nil {
			return fmt.Errorf("nothing was applied, because the changes do not fit your files: start from %s, or commit what is in their way\n%w", target.Base, err)
		}
		fmt.Fprintf(c.out, "Applied to the files in %s, and not committed.\n", top)
		return nil
	})
	return cmd
}

func discardCommand() *cobra.Command {
	return &cobra.Command{
		Use: "discard ID", Short: "Throw a thread's work away", Args: needs(1), ValidArgsFunction: completeJobs(),
		Long: "Delete the checkpoints, snapshots and conversation of a job's thread, and the branch that `errand run` made for it.\n" +
			"A branch with commits of your own stays, as do the job's log and proof.",
		RunE: withRecords(func(c *call) error {
			if err := c.client.Discard(c.ctx, c.args[0]); err != nil {
				return err
			}
			record, err := c.client.Job(c.ctx, c.args[0])
			if err != nil {
				return err
			}
			fmt.Fprintf(c.out, "Discarded the work of job %s.\n", c.args[0])
			target := record.Thread.Targets[0]
			if !target.Repo.Local() || target.Head == "" {
				return nil
			}
			mine := checkout(target.Repo.Folder)
			switch mine.head(c.ctx, "refs/heads/"+target.Branch) {
			case "":
			case target.Head:
				output, err := mine.git(c.ctx, nil, "branch", "-D", target.Branch)
				if err != nil {
					return fmt.Errorf("%w\nSwitch to another branch, and discard again", err)
				}
				fmt.Fprintln(c.out, output)
			default:
				fmt.Fprintf(c.out, "The branch %s stays, because it has been changed since.\n", target.Branch)
			}
			return nil
		}),
	}
}
