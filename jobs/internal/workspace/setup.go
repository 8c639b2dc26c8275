package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/errand-bot/errand/jobs/internal/stockservice"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// installNew checks a commit out in a new workspace and sets it up, from the caches where it can. It returns the paths
// of the checkout that set-up touched, or nil if they are not known.
func (c *Checkout) installNew(ctx context.Context, at worktree.Checkpoint) (made []string, err error) {
	var looking sync.WaitGroup
	if c.isFirst() {
		// The toolchain is looked at during the checkout. The answer is remembered, and a failure is met again below.
		looking.Go(func() { _, _ = c.workspace.cacheFolder(ctx) })
	}
	err = c.checkOut(ctx, at)
	looking.Wait()
	if err != nil {
		return nil, err
	}
	return c.warmUp(ctx, at)
}

// isFirst reports whether this is the checkout at /workspace.
func (c *Checkout) isFirst() bool { return c == c.workspace.Checkout }

// checkOut gives set-up what it starts from: a commit's files and the declaration's entries.
func (c *Checkout) checkOut(ctx context.Context, at worktree.Checkpoint) error {
	if err := c.hideEntries(ctx, at); err != nil {
		return err
	}
	if _, err := c.tree.Restore(ctx, at); err != nil {
		return err
	}
	return c.writeEntries(ctx)
}

// identity names the mirror, whose key is the repository's id: a name can pass to another repository.
func (c *Checkout) identity() string { return digest(c.source.Repo.Mirror().Share().GuestPath) }

func (c *Checkout) setUp(ctx context.Context) error {
	for _, step := range c.source.Policy.Setup {
		step.Egress = c.workspace.factory.withGrants(step.Egress)
		result, err := c.run(ctx, "setup", step, nil)
		switch {
		case err != nil:
			return err
		case !step.Required && (result.Status != Ran || result.ExitCode != 0):
			if err := c.noteFailedStep(ctx, step); err != nil {
				return err
			}
		case result.missing != "":
			return &MissingToolError{Program: result.missing, For: "set-up", Why: c.workspace.disclosures()}
		case result.Status != Ran || result.ExitCode != 0:
			return &SetupError{
				Repository: c.Name(), Args: step.Run, Reason: c.workspace.withDisclosures(result.ending()),
				Tail: lastLines(result.Log), Blocked: result.Blocked,
			}
		}
	}
	return nil
}

// tool is a program that a service or a required command starts.
type tool struct {
	program, user, dir string
	env                map[string]string
}

// isScript reports whether the program is a file of the checkout.
func (t tool) isScript() bool { return strings.Contains(t.program, "/") && !path.IsAbs(t.program) }

func (c *Checkout) tools() []tool {
	var tools []tool
	add := func(user, dir string, env map[string]string, lists ...[]string) {
		for _, args := range lists {
			if len(args) > 0 {
				tools = append(tools, tool{program: args[0], user: user, dir: dir, env: env})
			}
		}
	}
	for _, service := range c.source.Policy.Services {
		add("the service "+service.Name, "", service.Env, service.Run, service.Ready)
		if stock := stockservice.ToolchainOf(service); stock != nil {
			add("the service "+service.Name, "", service.Env, stock.Programs)
		}
	}
	for _, command := range c.source.Policy.Commands {
		if command.Required {
			add("the command "+command.Name, command.Dir, command.Env, argumentLists(command)...)
		}
	}
	return tools
}

// findTools looks for the tools, after set-up, which may install them. The repository's own scripts count only when
// asked: elsewhere a missing one is a fault of the change, not of the server.
func (c *Checkout) findTools(ctx context.Context, scripts bool) error {
	for _, t := range c.tools() {
		if t.isScript() && !scripts {
			continue
		}
		result, err := c.workspace.box.Run(ctx, sandbox.Command{
			Args: []string{"sh", "-c", findProgram, "errand", t.program, t.dir}, Dir: c.Dir(),
			Env: c.workspace.factory.environment(nil, t.env),
		})
		if err != nil {
			return err
		} else if result.ExitCode != 0 {
			return &MissingToolError{Program: t.program, For: t.user, Why: c.workspace.disclosures()}
		}
	}
	return nil
}

const findProgram = `cd "./$2" 2>/dev/null
case $1 in */*) [ -f "$1" ] && [ -x "$1" ] ;; *) command -v -- "$1" ;; esac`

func argumentLists(command policy.Command) [][]string {
	if len(command.Run) > 0 {
		return [][]string{command.Run}
	}
	var lists [][]string
	for _, step := range command.Steps {
		lists = append(lists, step.Run)
	}
	return lists
}

// digest names plain data.
func digest(values ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(values); err != nil {
		panic(fmt.Sprintf("digest of data that is not plain: %v", err))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// isFatal tells a failure of the sandbox or the context from one that concerns a single file or program.
func isFatal(err error) bool {
	switch sandbox.CodeOf(err) {
	case sandbox.CodeNotFound, sandbox.CodeOutside, sandbox.CodeInvalid, sandbox.CodeTooLarge, sandbox.CodeNoProgram,
		sandbox.CodeFailed:
		return false
	}
	return err != nil
}
