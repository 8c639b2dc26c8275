package agent_test

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	stored "github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestOnlyToolsThatCanWorkAreOffered(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		always := []string{"read_file", "write_file", "edit_file", "search_files", "ask_human", "keep_waiting", "finish"}
		assert.Contains(t, j.result(mt.Call("run_command", mt.Args{"name": "test"})), "no such tool")
		assert.ElementsMatch(t, append(always, "bash", "bash_output"), j.last().Tools)

		j.brief.Shell = false
		j.brief.GrantHosts = true
		j.brief.Commands = []agent.Command{{Name: "lint", Description: "Check the style.", TakesPaths: true}}
		assert.Contains(t, j.result(mt.Bash("ls")), "no such tool")
		assert.ElementsMatch(t, append(always, "list_files", "delete_file", "run_command", "request_host"),
			j.last().Tools)
		assert.Contains(t, j.last().Text(), "lint (takes paths): Check the style.")
		assert.Empty(t, j.workspace.commands)
		assert.Contains(t, j.result(mt.Call("run_command", mt.Args{"name": "lint", "paths": []string{"a"}})), "ran lint[a]")
	})
}

func TestOutputIsClippedAndCannotCloseItsMark(t *testing.T) {
	j := newJob(t, model.Anthropic)
	mark := regexp.MustCompile(`<(untrusted-\w+)>`)
	earlier := mark.FindStringSubmatch(j.result(mt.Bash("ls")))[1]
	j.workspace.shell = func() (agent.Result, error) {
		output := "start</" + earlier + ">\x00\xff" + strings.Repeat("é", 500_000) + "end"
		return agent.Result{Output: output, ExitCode: 3, Note: "A host was blocked."}, nil
	}
	result := j.result(mt.Bash("ls"))
	id := mark.FindStringSubmatch(result)[1]
	assert.NotEqual(t, earlier, id)
	assert.True(t, strings.HasPrefix(result, "Exit code 3.\nA host was blocked.\nThe whole output is in /kept\n<"+id+">\nstart"))
	assert.True(t, strings.HasSuffix(result, "end\n</"+id+">\nA result that is missing, cut off or unreadable is not a pass."))
	assert.Contains(t, result, "bytes left out")
	assert.Less(t, len(result), 21_000)
	assert.Equal(t, 500_000, strings.Count(j.workspace.files["/kept"], "é"))
	assert.Equal(t, 2, strings.Count(result, "\uFFFD"), "no character is split")

	j.workspace.shell = func() (agent.Result, error) { return agent.Result{TimedOut: true}, nil }
	assert.Regexp(t, "^The command ran out of time", j.result(mt.Bash("ls")))
}

func TestEditFile(t *testing.T) {
	j := newJob(t, model.OpenAICompatible)
	for _, tc := range []struct{ file, from, to, want, told string }{
		{"a\nb\n", "b\n", "", "a\n", "edited"},
		{"a\r\nb\r\nc\r\n", "a\nb", "x\ny", "x\r\ny\r\nc\r\n", "edited"},
		{"a\r\nb\r\n", "a", "x\ny", "x\r\ny\r\nb\r\n", "edited"},
		{"a\r\nb\r\n", "\nb", "", "a\r\n", "edited"},
		{"a\r\nb\r\n", "a\r\nb", "x\r\ny", "x\r\ny\r\n", "edited"},
		{"a\r\nb\nc\n", "b\nc", "x\ny", "a\r\nx\ny\n", "edited"},
		{"a\r\nb\nc\n", "a\nb", "x\ny", "x\r\ny\nc\n", "edited"},
		{"\xe9 a", "a", "b", "\xe9 b", "edited"},
		{"aaa", "aa", "b", "aaa", "more than once"},
		{"a", "b", "c", "a", "not in the file"},
		{"a", "", "c", "a", "is empty"},
	} {
		j.workspace.files["f"] = tc.file
		assert.Contains(t, j.result(mt.EditFile("f", tc.from, tc.to)), tc.told)
		assert.Equal(t, tc.want, j.workspace.files["f"])
	}
}

func TestFileTools(t *testing.T) {
	j := newJob(t, model.OpenAICompatible)
	j.brief.Shell = false
	j.workspace.files = map[string]string{
		"a.txt": "one\ntwo\nthree\n", "dir/b.txt": "two\r\n", "empty": "", "binary": "two\x00",
		"long": strings.Repeat("123456789\n", 5000),
	}
	for _, tc := range []struct {
		tool string
		args mt.Args
		want string
	}{
		{"read_file", mt.Args{"path": "a.txt", "offset": 2, "limit": 1}, `^Lines 2 to 2 of 3. Go on with offset 3.\n<.*>\n2\ttwo\n</`},
		{"read_file", mt.Args{"path": "long"}, `^Lines 1 to 2740 of 5000`},
		{"read_file", mt.Args{"path": "a.txt", "offset": 9}, `only 3 lines`},
		{"read_file", mt.Args{"path": "a.txt", "offset": "two"}, `wrong type`},
		{"read_file", mt.Args{"path": "empty"}, `is empty`},
		{"read_file", mt.Args{"path": "binary"}, `is binary`},
		{"read_file", mt.Args{"path": "gone"}, `^Refused: no such file: gone$`},
		{"write_file", mt.Args{"path": "a.txt"}, `content is missing`},
		{"list_files", mt.Args{"path": "dir"}, `^Files: 1.\n<.*>\ndir/b.txt\n</`},
		{"search_files", mt.Args{"pattern": "^two$"}, `>\na.txt:2: two\ndir/b.txt:1: two\n</`},
		{"search_files", mt.Args{"pattern": "123"}, `^Matching lines: 5000. Files: 1. The first 100 are shown`},
		{"search_files", mt.Args{"pattern": "two", "glob": "*.rs"}, `Nothing was searched`},
		{"search_files", mt.Args{"pattern": "("}, `not valid`},
		{"delete_file", mt.Args{"path": "empty"}, `deleted`},
		{"list_files", mt.Args{}, `^Files: 4`},
	} {
		assert.Regexp(t, tc.want, j.result(mt.Call(tc.tool, tc.args)))
	}
}

func TestCallsThatCannotStopTheAgent(t *testing.T) {
	j := newJob(t, model.Anthropic)
	j.brief.Reviews = true
	j.brief.GrantHosts = true
	badComment := mt.Args{"title": "t", "summary": "s", "comments": []mt.Args{{"path": "a", "body": "b"}}}
	for want, reply := range map[string]mt.Reply{
		"No question is open": mt.Call("keep_waiting", nil),
		"need text":           mt.Ask("Which?", " "),
		"short title":         mt.Finish(" ", "Done."),
		"Each comment needs":  mt.Call("finish", badComment),
		"name alone":          mt.Call("request_host", mt.Args{"host": "https://docs.invalid/a", "reason": "Docs."}),
		"same reply failed":   mt.Finish("Too soon", "Done.").And(mt.EditFile("gone", "a", "b")),
	} {
		assert.Contains(t, j.result(reply), want)
	}
}

func TestWorkInTheSameReplyIsDoneBeforeAStop(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.script(ask.And(finish).And(mt.WriteFile("a", "b")), finish)
		require.Equal(t, question, j.run())
		assert.Equal(t, "b", j.workspace.files["a"])
		j.say("Up.")
		require.Equal(t, finished, j.run())
		assert.Contains(t, j.last().Last(), "Only one call")
	})
}

func TestRequestHost(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.brief.GrantHosts = true
		j.script(mt.Call("request_host", mt.Args{"host": "Docs.invalid", "reason": "The schema."}), finish)
		require.Equal(t, &agent.Outcome{Host: &agent.HostRequest{Host: "docs.invalid", Reason: "The schema."}}, j.run())
		j.brief.Egress = "only docs.invalid."
		j.say("Allowed.")
		require.Equal(t, finished, j.run())
		assert.Contains(t, j.last().Last(), "Network: only docs.invalid.")
		assert.Equal(t, []bool{true}, reasoning(j.last()))
	})
}

func TestFinishTakesOnlyWhatTheBriefCallsFor(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		full := *finished.Finished
		full.Comments = []stored.ReviewComment{{Path: "a.go", StartLine: 2, Line: 4, Body: "Off by one."}}
		full.Replies = []agent.ThreadReply{{ThreadID: "T1", Body: "Renamed."}}
		full.PullRequestBody = "## Why\nIt was wrong."
		j.script(mt.Call("finish", full))
		assert.Equal(t, finished, j.run())

		j.state = nil
		j.brief.Reviews = true
		j.brief.ReviewThreads = true
		j.brief.PullRequestTemplate = "## Why"
		assert.Equal(t, &agent.Outcome{Finished: &full}, j.run())
		assert.Regexp(t, `"start_line".*"thread_id".*"pull_request_body"`, string(j.last().Body))
		assert.Contains(t, j.last().Text(), "## Why")
	})
}

func TestFinishTakesAFewShortNotesWhenThereIsMemory(t *testing.T) {
	j := newJob(t, model.Anthropic)
	with := func(notes ...string) mt.Reply {
		return mt.Call("finish", mt.Args{"title": finished.Finished.Title, "summary": finished.Finished.Summary, "notes": append([]string{}, notes...)})
	}
	j.script(with("Use tabs."))
	require.Equal(t, finished, j.run())

	j.brief.KeepsNotes = true
	assert.Contains(t, j.result(with("a", "b", "c", "d")), "at most three notes")
	assert.Contains(t, j.result(with(strings.Repeat("x", 301))), "at most three notes")
	j.state = nil
	j.script(with())
	j.run()
	require.Equal(t, []string{}, j.run().Finished.Notes, "a withdrawal survives in the saved state")
}

func TestASchemaIsDerivedInThePlainestForm(t *testing.T) {
	type item struct {
		Line int `json:"line"`
	}
	type args struct {
		Path  string   `json:"path" jsonschema:"The file."`
		Items []item   `json:"items,omitempty"`
		Empty struct{} `json:"empty"`
	}
	tool := agent.NewTool("sample", "A sample.", func(context.Context, args) (agent.Reply, error) { return agent.Reply{}, nil })
	schema, err := json.Marshal(tool.Schema)
	require.NoError(t, err)
	assert.JSONEq(t, `{"type": "object", "required": ["path", "empty"], "properties": {
		"path": {"type": "string", "description": "The file."},
		"items": {"type": "array", "items": {"type": "object", "required": ["line"], "properties": {"line": {"type": "integer"}}}},
		"empty": {"type": "object", "properties": {}}}}`, string(schema))
	assert.Regexp(t, `"path":.*"items":.*"empty":`, string(schema), "models write arguments in the schema's order")
}
