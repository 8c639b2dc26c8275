package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/textsearch"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

// maxSearchAnswer is far more than an honest search writes.
const maxSearchAnswer = 1 << 20

// expand reads a leading ~ as a shell does.
func expand(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return sandbox.Home + path[1:]
	}
	return path
}

func (t *tools) Read(ctx context.Context, path string) ([]byte, error) {
	content, err := t.workspace.ReadAnywhere(ctx, expand(path))
	return content, Error(err)
}

func (t *tools) ReadFrom(ctx context.Context, path string, line, maxBytes int) ([]byte, error) {
	content, err := t.workspace.ReadFrom(ctx, expand(path), line, maxBytes)
	return content, Error(err)
}

func (t *tools) Write(ctx context.Context, path string, content []byte) error {
	return Error(t.workspace.WriteAnywhere(ctx, expand(path), content))
}

func (t *tools) List(ctx context.Context, dir string) ([]string, error) {
	files, err := t.workspace.List(ctx, expand(dir))
	return files, Error(err)
}

func (t *tools) Remove(ctx context.Context, path string) error {
	return Error(t.workspace.RemoveFile(ctx, expand(path)))
}

func (t *tools) Keep(ctx context.Context, output string) (string, error) {
	name, err := t.workspace.KeepOutput(ctx, []byte(output))
	return name, Error(err)
}

func (t *tools) Search(ctx context.Context, query textsearch.Query) (answer textsearch.Answer, _ error) {
	root := cmp.Or(expand(query.Path), ".")
	if err := t.workspace.CheckReadable(ctx, root); err != nil {
		return answer, Error(err)
	}
	input, err := json.Marshal(query)
	if err != nil {
		return answer, err
	}
	output, complaints := &capped.Head{Max: maxSearchAnswer}, &capped.Head{}
	result, err := t.workspace.RunErrand(ctx, sandbox.Command{
		Args: []string{textsearch.Command, root}, Stdin: bytes.NewReader(input), Stdout: output, Stderr: complaints, Timeout: t.run.Limits.CommandTime,
	})
	switch {
	case err != nil:
		return answer, Error(err)
	case result.TimedOut:
		return answer, &agent.RefusedError{Reason: "the search ran out of time; give it a smaller folder or a glob"}
	case result.ExitCode != 0:
		return answer, &agent.RefusedError{Reason: "the search failed", Data: complaints.String()}
	}
	if err := json.Unmarshal(output.Bytes(), &answer); err != nil {
		return answer, fmt.Errorf("read the answer of a search: %w", err)
	}
	return answer, nil
}
