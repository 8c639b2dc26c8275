//go:build slow && linux

package faults

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// firstCommand is not safe to repeat, makes the job's commit unlike any other, and leaves a process running.
const firstCommand = `set -e; echo once >>README.md; git branch --show-current >branch.txt; echo junk >junk.txt
setsid sleep 3600 >/dev/null 2>&1 &`

const unclear = "unclear"

var titled = regexp.MustCompile(e2e.IssueTitle + ` in \w+ case \d+`)

func taskTitle(n int, asks bool) string {
	return fmt.Sprintf("%s in %s case %d", e2e.IssueTitle, map[bool]string{true: unclear, false: "plain"}[asks], n)
}

// scriptedModel mends the sample, and notes each request that it should not have had.
type scriptedModel struct {
	mu   sync.Mutex
	dice *rand.Rand
	// failsOneIn is zero for a model that never fails.
	failsOneIn, failures, requests int
	conversations                  map[string]*conversation // by title
	breaches                       []string
	// prelude runs before the first command.
	prelude string
}

type conversation struct {
	// stored turns are known to be on record, and given ones have been answered in full.
	stored, given int
	// excuses are faults, each of which may have struck between one reply and its save.
	excuses int
}

func newModel(seed uint64) *scriptedModel {
	return &scriptedModel{dice: rand.New(rand.NewPCG(seed, 2)), conversations: map[string]*conversation{}}
}

func (m *scriptedModel) conversation(title string) *conversation {
	if m.conversations[title] == nil {
		m.conversations[title] = &conversation{}
	}
	return m.conversations[title]
}

func (m *scriptedModel) reply(request modeltest.Conversation) modeltest.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	title, turn := titled.FindString(request.Text()), request.Turns()
	c := m.conversation(title)
	switch {
	case turn < c.stored:
		m.breaches = append(m.breaches, fmt.Sprintf("%s: the stored turn %d was requested again", title, turn+1))
	case turn < c.given:
		c.excuses--
		if c.excuses < 0 {
			m.breaches = append(m.breaches, fmt.Sprintf("%s: turn %d was requested again, with no fault to lose it", title, turn+1))
		}
	}
	c.stored = max(c.stored, turn)
	c.given = turn

	turns := []modeltest.Reply{modeltest.Bash(m.prelude + firstCommand)}
	if strings.Contains(title, unclear) {
		turns = append(turns, e2e.Ask())
	}
	reply := modeltest.Steps(e2e.Fix(turns...)...)(request)
	m.requests++
	if m.failsOneIn > 0 && m.dice.IntN(m.failsOneIn) == 0 {
		m.failures++
		faults := []modeltest.Fault{
			modeltest.HTTPError(http.StatusInternalServerError, "Internal server error"), modeltest.Overloaded(),
			modeltest.RateLimited(time.Second), modeltest.CutStream(), modeltest.StreamError(),
		}
		return reply.Failing(faults[m.dice.IntN(len(faults))])
	}
	c.given++
	return reply
}

func (m *scriptedModel) interrupted(title string, stored int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.conversation(title)
	c.stored = max(c.stored, stored)
	c.excuses = c.excuses + 1
}

func (m *scriptedModel) account() (failures, requests int, breaches []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.failures, m.requests, slices.Clone(m.breaches)
}

// storedTurns counts the model's replies in the conversation that a thread's record names.
func storedTurns(t *testing.T, dataDir string, thread *job.Thread) (count int) {
	if thread.Conversation == "" {
		return 0
	}
	content, err := os.ReadFile(filepath.Join(dataDir, "blobs", thread.Conversation))
	require.NoError(t, err, "the record names a conversation")
	var state struct {
		Turns []struct {
			FromModel bool `json:"from_model"`
		} `json:"turns"`
	}
	require.NoError(t, json.Unmarshal(content, &state))
	require.NotEmpty(t, state.Turns)
	for _, turn := range state.Turns {
		if turn.FromModel {
			count++
		}
	}
	return count
}
