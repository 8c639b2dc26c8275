package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// installed is a workspace's note of the set-up that one of its checkouts has had.
type installed struct {
	Version    int    `json:"version"`
	Repository string `json:"repository"`
	Recipe     string `json:"recipe"`
	Start      string `json:"start"`
	Branch     string `json:"branch"`
}

const installedVersion = 2

func (c *Checkout) prepare(ctx context.Context) error {
	at := c.source.At
	if !c.workspace.forAgent {
		return c.install(ctx, at)
	}
	marker := fmt.Sprintf("%s/set-up/%s", stateDir, digest(c.Dir()))
	wanted := installed{
		Version: installedVersion, Repository: c.identity(), Start: at.Start, Branch: c.source.Branch,
		Recipe: digest(c.source.Policy.Setup, c.workspace.factory.declaredDigest()),
	}
	had, err := c.lastInstalled(ctx, marker, wanted.Repository)
	if err != nil {
		return err
	}
	reusable := had.Version == wanted.Version && had.Recipe == wanted.Recipe && had.Start == wanted.Start
	if reusable {
		err = c.resume(ctx)
	} else {
		err = c.reinstall(ctx, marker)
	}
	if err != nil || (reusable && had == wanted) {
		return err
	}
	if c.workspace.shared && c.source.Branch != "" {
		// Restoring leaves a worktree alone that has the right files, even on the branch of another thread.
		if _, err := c.workspace.script(ctx, sandbox.Command{Dir: c.Dir()}, switchBranch, c.source.Branch); err != nil {
			return err
		}
	}
	note, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	return c.workspace.box.WriteFile(ctx, marker, note)
}

const switchBranch = `git update-ref "refs/heads/$1" HEAD && git symbolic-ref HEAD "refs/heads/$1"`

// lastInstalled reads the marker, and returns nothing where the files that it speaks of are gone. It clears away
// another repository's files.
func (c *Checkout) lastInstalled(ctx context.Context, marker, repository string) (had installed, err error) {
	note, err := c.workspace.box.ReadFile(ctx, marker, 4096)
	if err != nil || json.Unmarshal(note, &had) != nil {
		return installed{}, onlyFatal(err)
	}
	if had.Repository != repository && c.workspace.shared {
		_, err := c.workspace.script(ctx, sandbox.Command{}, emptyFolders, c.Dir(), stateDir+"/git")
		return installed{}, err
	}
	entries, err := c.workspace.box.List(ctx, c.Dir())
	if len(entries) == 0 {
		return installed{}, onlyFatal(err)
	}
	return had, nil
}

// resume brings a checkout that has been set up to its checkpoint.
func (c *Checkout) resume(ctx context.Context) error {
	if _, err := c.tree.Restore(ctx, c.source.At); err != nil {
		return err
	}
	return c.findTools(ctx, false)
}

// reinstall sets the agent's checkout up at its start, and then brings it to its checkpoint.
func (c *Checkout) reinstall(ctx context.Context, marker string) error {
	start, err := c.source.Repo.At(c.source.At.Start)
	if err != nil {
		return err
	}
	if err := c.workspace.box.Remove(ctx, marker); err != nil {
		return err
	}
	if err := c.install(ctx, start); err != nil || c.source.At == start {
		return err
	}
	_, err = c.tree.Restore(ctx, c.source.At)
	return err
}

// install checks a commit out and sets it up.
func (c *Checkout) install(ctx context.Context, at worktree.Checkpoint) error {
	var looking sync.WaitGroup
	if c.isFirst() && c.workspace.blank {
		// The toolchain is looked at during the checkout. The answer is remembered, and a failure is met again below.
		looking.Go(func() { _, _ = c.workspace.cacheFolder(ctx) })
	}
	err := c.checkOut(ctx, at)
	looking.Wait()
	if err != nil {
		return err
	}
	var made []string
	if c.workspace.blank {
		made, err = c.warmUp(ctx, at)
	} else {
		err = c.setUp(ctx)
	}
	if err != nil {
		return err
	}
	if made != nil && len(made) == 0 && !c.workspace.forAgent {
		err = c.tree.IgnoreByproducts(ctx, at)
	} else {
		err = c.tree.IgnoreLeftovers(ctx, at, made)
	}
	if err != nil {
		return err
	}
	return c.findTools(ctx, c.workspace.forAgent)
}

// isFirst reports whether this is the checkout at /workspace.
func (c *Checkout) isFirst() bool { return c == c.workspace.Checkout }

// checkOut gives set-up what it starts from: a commit's files and the manifest's entries.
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
func (c *Checkout) identity() string { return digest(c.source.Repo.Share().GuestPath) }

func (c *Checkout) setUp(ctx context.Context) error {
	for _, step := range c.source.Policy.Setup {
		var err error
		if step.Egress, err = c.workspace.factory.withGrants(step.Egress); err != nil {
			return err
		}
		result, err := c.run(ctx, "setup", step, Options{})
		switch {
		case err != nil:
			return err
		case result.missing != "":
			return &MissingToolError{Program: result.missing, For: "set-up"}
		case result.Status != Ran || result.ExitCode != 0:
			return &SetupError{
				Repository: c.Name(), Args: step.Run, Reason: result.ending(),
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
			return &MissingToolError{Program: t.program, For: t.user}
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
