package codegraph

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

const maxAnswerBytes = 64 << 10

// Checkout is one of a job's repositories. Key and Name are as for a [Mainline].
type Checkout struct{ Key, Name, Dir string }

// Tool is code_graph, for one sandbox.
type Tool struct {
	Run   RunErrand
	Blobs blob.Store
	// Checkouts begins with the one in which the agent's commands start.
	Checkouts []Checkout
	Timeout   time.Duration
	// Log gets the causes of failures.
	Log io.Writer

	mu sync.Mutex
	// settled has the keys of the repositories to which a stored index could add nothing.
	settled map[string]bool
}

// Offer returns the tool as an engine takes it.
func (t *Tool) Offer() agent.Tool {
	offered := agent.NewTool("code_graph", "Look up a symbol in an index of all the job's repositories, as their files are now. "+
		"Use it to find where something is defined, what a change to it affects and which tests to run. "+
		"Go is resolved by its types. Python, JavaScript, TypeScript, Java and Rust are matched by name.", t.ask)
	query := offered.Schema.Properties["query"]
	query.Description = "callees lists what the symbol calls; path finds a chain of calls from symbol to the symbol in to; " +
		"tests lists the tests that reach it."
	for _, name := range graph.Queries {
		query.Enum = append(query.Enum, name)
	}
	return offered
}

func (t *Tool) ask(ctx context.Context, question graph.Question) (agent.Reply, error) {
	if err := question.Check(); err != nil {
		return agent.Reply{}, &agent.RefusedError{Reason: err.Error()}
	}
	// Two at once would each do the same indexing.
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.settled == nil {
		t.settled = map[string]bool{}
	}
	request := index.Request{Question: question}
	for _, checkout := range t.Checkouts {
		request.Checkouts = append(request.Checkouts, index.Checkout{Name: checkout.Name, Dir: checkout.Dir})
		if t.settled[checkout.Key] {
			continue
		}
		var err error
		if t.settled[checkout.Key], err = seed(ctx, t.Blobs, checkout.Key, t.Run); errors.Is(err, agent.ErrSandboxBroken) {
			return agent.Reply{}, err
		} else if err != nil {
			fmt.Fprintf(t.Log, "The stored index of %s could not be used: %v\n", checkout.Name, err)
		}
	}
	input, err := json.Marshal(request)
	if err != nil {
		return agent.Reply{}, err
	}
	answer := &capped.Head{Max: maxAnswerBytes}
	err = t.Run.verb(ctx, index.Ask, sandbox.Command{Stdin: bytes.NewReader(input), Stdout: answer, Timeout: t.Timeout})
	if failed, ok := errors.AsType[*failure](err); ok {
		fmt.Fprintln(t.Log, failed)
		return agent.Reply{}, &agent.RefusedError{Reason: "indexing " + failed.ending() + ", so search the files as text instead"}
	} else if err != nil {
		return agent.Reply{}, err
	}
	for _, checkout := range t.Checkouts {
		t.settled[checkout.Key] = true
	}
	return agent.Data("From the code graph, with each place as file:line and its source after |", string(answer.Bytes())), nil
}
