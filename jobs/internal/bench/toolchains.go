package bench

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
)

// toolchains are the programs that are known to print a version and do nothing else, each with the one behind it.
var toolchains = map[string]string{
	"go": "", "node": "", "npm": "node", "npx": "node", "pnpm": "node", "yarn": "node", "deno": "", "bun": "",
	"python": "", "python3": "", "pip": "python3", "pytest": "python3", "uv": "python3", "poetry": "python3",
	"cargo": "rustc", "rustc": "", "bicep": "", "make": "", "cmake": "", "java": "", "mvn": "java", "dotnet": "",
	"ruby": "", "bundle": "ruby", "php": "", "git": "",
}

// Place names the backend and the image. What was found in one place is not taken for true in another.
func (b *Bench) Place() string {
	traits := b.factory.config.Backend.Traits()
	return traits.Name + " " + traits.Image
}

// Toolchains returns the versions, as printed in the sandbox, of git and of the well-known programs that the
// checkout's policy names.
func (c *Checkout) Toolchains(ctx context.Context) ([]proof.Toolchain, error) {
	if err := c.bench.Start(ctx); err != nil {
		return nil, err
	}
	programs := []string{"git"}
	for _, command := range slices.Concat(c.source.Policy.Setup, c.source.Policy.Commands) {
		for _, args := range argumentLists(command) {
			if behind, known := toolchains[path.Base(args[0])]; known {
				programs = append(programs, args[0], behind)
			}
		}
	}
	slices.Sort(programs)
	var found []proof.Toolchain
	for _, program := range slices.Compact(programs) {
		if program == "" {
			continue
		}
		args := []string{program, "--version"}
		if path.Base(program) == "go" {
			args[1] = "version"
		}
		out := newOutput(io.Discard, 8<<10)
		result, err := c.bench.box.Run(ctx, sandbox.Command{
			Args: args, Dir: c.Dir(), Env: c.bench.factory.environment(nil, nil), Stdout: out, Timeout: time.Minute,
		})
		if isFatal(err) {
			return nil, err
		}
		line, _, _ := strings.Cut(strings.TrimSpace(c.bench.factory.config.Redactor.String(string(out.bytes()))), "\n")
		if err == nil && result.ExitCode == 0 && line != "" {
			found = append(found, proof.Toolchain{Name: path.Base(program), Version: fmt.Sprintf("%.200s", line)})
		}
	}
	return found, nil
}
