package agent

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzArguments(f *testing.F) {
	for _, seed := range []string{
		`{"title":"a","comments":"[{\"line\":\"3\"}]"}`, `"{\"Title\":\"a\"}"`, "```json\n{}\n```", `{"arguments":{"notes":"a"}}`,
		`{"comments":{"line":1.0}}`, `null`, `{`,
	} {
		f.Add(seed)
	}
	schema := finishTool(Brief{KeepsNotes: true}).Schema
	f.Fuzz(func(t *testing.T, args string) {
		got := conform(json.RawMessage(unwrap(args)), schema)
		require.True(t, isObject(string(got)) || !isObject(args), "an object stays one")
		require.True(t, json.Valid(got) || string(got) == args, "what cannot be read is left alone")
	})
}
