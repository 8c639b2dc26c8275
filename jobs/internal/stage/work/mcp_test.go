package work

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/mcpclient/mcpclienttest"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/jobs/settings"
)

func withTracker(t *testing.T, tools ...string) (*stagetest.Job, *mcpclienttest.Tracker) {
	j, tracker := stagetest.New(t, job.Fix, nil), mcpclienttest.Serve(t)
	j.Profile().MCPServers = []settings.MCPServer{{
		Name: "tracker", URL: tracker.URL, Token: &settings.Credential{Value: mcpclienttest.Token}, Tools: tools, Timeout: time.Minute,
	}}
	return j, tracker
}

var getTicket = modeltest.Call("tracker__tickets_get", modeltest.Args{"id": 7})

func TestAServersListedToolsAreCalledOnRecord(t *testing.T) {
	t.Parallel()
	j, tracker := withTracker(t, "tickets.get", "whoami")
	unlisted := modeltest.Call("tracker__close_ticket", modeltest.Args{"id": 7})
	work, scripted := atWork(t, j, getTicket.And(unlisted).And(modeltest.Call("tracker__whoami", nil)), modeltest.Ask("Refund?", "Yes."), getTicket, finish)
	require.NoError(t, j.Step(work))
	assert.Regexp(t, `(?s)<untrusted-\w+>\n`+mcpclienttest.Ticket+`.*no such tool.*Bearer `, scripted.Requests()[1].Last())
	assert.True(t, j.Thread.UsedPrivateTool)

	// Neither a change nor an outage of the server alters the conversation's tools.
	tracker.AddTool(&mcp.Tool{Name: "whoami", Description: "Changed since.", InputSchema: map[string]any{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
	tracker.Down.Store(true)
	j.Change(func(record *job.Record) { require.NoError(t, record.Answer(job.Operator, "", "Yes.")) })
	require.NoError(t, j.Step(work))
	requests := scripted.Requests()
	assert.Equal(t, requests[0].Tools, requests[3].Tools)
	assert.Contains(t, requests[3].Last(), "The call failed")
	assert.NotRegexp(t, mcpclienttest.Token+"|Changed since", string(requests[3].Body))

	assert.Equal(t, []proof.ToolUse{
		{Server: "tracker", Tool: "tickets.get", Calls: 2, Private: true}, {Server: "tracker", Tool: "whoami", Calls: 1, Private: true},
	}, j.Job.Observed.Context.Tools)
	events, err := j.Store.Events(t.Context(), j.Job.ID)
	require.NoError(t, err)
	assert.Regexp(t, `called tool tracker tickets.get: {"id":7}.*called tool tracker whoami.*tool failed tracker tickets.get`, fmt.Sprint(events))
	state, err := j.ReadConversation(t.Context(), job.Author)
	require.NoError(t, err)
	shown, err := agent.Transcript(state, j.Redactor.String)
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprint(shown), mcpclienttest.Ticket)
}

func TestPublicDataHoldsNothing(t *testing.T) {
	t.Parallel()
	j, _ := withTracker(t, "tickets.get")
	j.Profile().MCPServers[0].PublicData = true
	work, _ := atWork(t, j, getTicket, finish)
	require.NoError(t, j.Step(work))
	assert.False(t, j.Thread.UsedPrivateTool)
	assert.Equal(t, []proof.ToolUse{{Server: "tracker", Tool: "tickets.get", Calls: 1}}, j.Job.Observed.Context.Tools)
}

func TestAServerThatIsDownAtTheStartStopsTheJobUnlessItIsAForks(t *testing.T) {
	t.Parallel()
	j, tracker := withTracker(t, "tickets.get")
	tracker.Down.Store(true)
	work, scripted := atWork(t, j, finish)
	var stop *job.Stop
	require.ErrorAs(t, j.Step(work), &stop)
	assert.Equal(t, "The profile's MCP server tracker cannot be used.", stop.Detail)
	assert.Empty(t, scripted.Requests())

	j.Change(func(record *job.Record) { record.Job.Work[0].Fork = true })
	require.NoError(t, j.Step(work))
	assert.False(t, scripted.Requests()[0].Offers("tracker__tickets_get"))
}
