package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/jobs/verify"
)

func verifyCommand() *cobra.Command {
	var (
		key, clone string
		replay     bool
	)
	command := &cobra.Command{
		Use:   "verify --key PEM TARGET",
		Short: "Check the proof of a pull request, or one in a folder",
		Long: `Check a proof. TARGET is a pull request's URL, or a folder that holds a proof, which is checked offline.

It exits 0 only for an intact proof signed by the key, whatever its verdict. For a private repository, put a token
that can read it in GH_TOKEN (for Enterprise Server, GH_ENTERPRISE_TOKEN).`,
		Args: needs(1),
		RunE: bare(func(c *call) error {
			keys, err := readKeys(key)
			if err != nil {
				return err
			}
			dir, err := os.MkdirTemp("", "errand-verify-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			verifier := &verify.Verifier{Keys: keys, Dir: dir}
			statement, err := c.verify(verifier, c.args[0])
			if err != nil {
				return err
			}
			printStatement(c.out, statement)
			if !replay {
				return nil
			}
			return c.replay(verifier, statement, clone)
		}),
	}
	command.Flags().StringVar(&key, "key", "", "the `file` with the public key, as errand key prints it")
	command.Flags().BoolVar(&replay, "replay", false, "also run the recorded commands again, in a sandbox here, and compare")
	command.Flags().StringVar(&clone, "repo", ".", "with --replay and a folder: a clone that has the proof's commits")
	return command
}

func readKeys(key string) ([]proof.PublicKey, error) {
	if key == "" {
		return nil, errors.New("--key is missing: `errand key`, on the server, prints the public key to save in a file")
	}
	if strings.Contains(key, "-----BEGIN") {
		return proof.ParsePublicKeys([]byte(key))
	}
	content, err := os.ReadFile(key)
	if err != nil {
		return nil, fmt.Errorf("read the key: %w", err)
	}
	return proof.ParsePublicKeys(content)
}

func (c *call) verify(verifier *verify.Verifier, target string) (*proof.Statement, error) {
	if !strings.Contains(target, "://") {
		if info, err := os.Stat(target); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s is neither a pull request's URL nor a folder: name the folder that holds proof.json", target)
		}
		return verifier.Folder(target)
	}
	pull, err := github.ParsePullURL(target)
	if err != nil {
		return nil, err
	}
	return verifier.PullRequest(c.ctx, pull, func(ctx context.Context) (string, error) {
		cfg, err := c.readConfig()
		if err != nil {
			return "", err
		}
		return app.ReadToken(ctx, cfg, pull)
	})
}

func printStatement(out io.Writer, m *proof.Statement) {
	fmt.Fprintf(out, "The proof is intact, and signed by that key.\n\n")
	fmt.Fprintf(out, "Verdict:    %s (%s)\nRepository: %s\nHead:       %s\nBase:       %s\nRequester:  %s\n",
		m.Verdict, m.Headline(), m.Repository, m.Head.Commit, m.Base.Commit, m.Request.Requester)
	if !m.Ready {
		fmt.Fprintln(out, "Not ready:  a person has to look at this")
	}
	for _, concern := range m.Concerns {
		fmt.Fprintf(out, "Concern:    %s\n", strings.TrimPrefix(concern.Place()+": "+concern.Text, ": "))
	}
	for _, open := range m.NotProved {
		fmt.Fprintf(out, "Not proved: %s\n", open)
	}
}

func (c *call) replay(verifier *verify.Verifier, statement *proof.Statement, clone string) error {
	cfg, err := c.readConfig()
	if err != nil {
		return err
	}
	if clone, err = filepath.Abs(clone); err != nil {
		return err
	}
	sandboxes, err := app.OpenSandboxes(c.ctx, cfg, filepath.Join(verifier.Dir, "workspaces"), logger(slog.LevelWarn))
	if err != nil {
		return err
	}
	fmt.Fprintln(c.out)
	differences, err := verifier.Replay(c.ctx, statement, verify.Sandbox{
		Backend: sandboxes.BackendFor(statement.Sandbox.Image), Proxy: sandboxes.Proxy, Limits: sandboxes.Limits, Clone: clone, Log: c.out,
		Toolchains: app.Toolchains(cfg),
	})
	if err != nil {
		return err
	}
	if len(differences) > 0 {
		return fmt.Errorf("the replay differs from the proof:\n%s", strings.Join(differences, "\n"))
	}
	fmt.Fprintln(c.out, "\nThe replay agrees with the proof.")
	return nil
}
