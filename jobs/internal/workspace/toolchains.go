package workspace

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
)

// Place names the backend and the image. What was found in one place is not taken for true in another.
func (w *Workspace) Place() string {
	traits := w.factory.config.Backend.Traits()
	return traits.Name + " " + traits.Image
}

// Toolchains returns the versions, as printed in the sandbox, of git and of the well-known programs that the
// checkout's policy names.
func (c *Checkout) Toolchains(ctx context.Context) ([]proof.Toolchain, error) {
	if err := c.workspace.Start(ctx); err != nil {
		return nil, err
	}
	programs := []string{"git"}
	for _, command := range slices.Concat(c.source.Policy.Setup, c.source.Policy.Commands) {
		for _, args := range argumentLists(command) {
			if behind, ok := known.Programs[path.Base(args[0])]; ok {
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
		out := newOutput(io.Discard, 8<<10)
		result, err := c.workspace.box.Run(ctx, sandbox.Command{
			Args: known.VersionCall(program), Dir: c.Dir(), Env: c.workspace.factory.environment(nil, nil), Stdout: out, Timeout: time.Minute,
		})
		if isFatal(err) {
			return nil, err
		}
		line, _, _ := strings.Cut(strings.TrimSpace(c.workspace.factory.config.Redactor.String(string(out.bytes()))), "\n")
		if err == nil && result.ExitCode == 0 && line != "" {
			found = append(found, proof.Toolchain{Name: path.Base(program), Version: fmt.Sprintf("%.200s", line)})
		}
	}
	return found, nil
}
