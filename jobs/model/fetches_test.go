package model_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestTheProviderIsGivenNoAddressToFetch(t *testing.T) {
	const address = `"https://example.com/?data"`
	for part, passes := range map[string]bool{
		`{"type":"image","source":{"type":"url","url":` + address + `}}`:                                          false,
		`{"type":"tool_result","content":[{"type":"document","source":{"type":"url","url":` + address + `}}]}`:    false,
		`{"type":"document","source":{"type":"content","content":[{"source":{"url":` + address + `}}]}}`:          false,
		`{"type":"input_image","image_url":` + address + `}`:                                                      false,
		`{"type":"image_url","image_url":{"url":` + address + `}}`:                                                false,
		`{"type":"function_call_output","output":[{"type":"input_file","file_url":` + address + `}]}`:             false,
		`{"type":"additional_tools","tools":[{"type":"web_search"}]}`:                                             false,
		`{"type":"tool_addition","tool":{"definition":{"type":"web_fetch_20250910"}}}`:                            false,
		`{"type":"compaction","tool_changes":[{"tool":{"definition":{"type":"web_search_20250305"}}}]}`:           false,
		`{"type":"tool_addition","tool":{"definition":{"name":"own"}}}`:                                           true,
		`{"type":"input_image","image_url":"data:image/png;base64,AAAA"}`:                                         true,
		`{"type":"image","source":{"type":"base64","data":"AAAA"}}`:                                               true,
		`{"type":"tool_use","input":{"image_url":` + address + `,"source":{"type":"url","url":` + address + `}}}`: true,
		`{"type":"text","text":` + address + `}`:                                                                  true,
	} {
		eachAPI(t, func(t *testing.T, a api) {
			var reached atomic.Bool
			client := a.client(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }), model.Config{}, model.Account{})
			serve(client, a.request(t, fmt.Sprintf(`{"model":%q,%q:[{"role":"user","content":[%s]}]}`, name, a.field, part)))
			assert.Equal(t, passes, reached.Load(), part)
		})
	}
}

func TestATierThatCostsMoreIsRefused(t *testing.T) {
	client := messages.client(t, saying(modeltest.Say("hi")), model.Config{}, model.Account{})
	for extra, want := range map[string]int{`"speed":"fast"`: 400, `"service_tier":"priority"`: 400, `"service_tier":"auto"`: 200} {
		assert.Equal(t, want, serve(client, messages.request(t, messages.body(","+extra))).Code, extra)
	}
}

func TestTheKeyIsReadAtEachCall(t *testing.T) {
	current, failure := "a-key-that-was-revoked", error(nil)
	client := messages.client(t, saying(modeltest.Say("hi")),
		model.Config{CurrentKey: func(context.Context) (string, error) { return current, failure }}, model.Account{})
	call := func() int { return serve(client, messages.request(t, messages.body(""))).Code }
	assert.Equal(t, http.StatusUnauthorized, call())
	current = key
	assert.Equal(t, http.StatusOK, call())
	failure = errors.New("removed")
	for range 20 { // more than may be in flight, so a refusal must give its place back
		assert.Equal(t, http.StatusUnauthorized, call())
	}
}

func TestCallsAtOnceRunOnlyALittlePastALimit(t *testing.T) {
	ledger, gate := &modeltest.Ledger{}, modeltest.NewGate()
	client := messages.client(t, saying(modeltest.Say("hi").After(gate)), model.Config{},
		model.Account{Ledger: ledger, Limits: model.Limits{JobTurns: 1}})
	var calls sync.WaitGroup
	for range 100 {
		request := messages.request(t, messages.body(""))
		calls.Go(func() { serve(client, request) })
	}
	<-gate.Reached()
	gate.Open()
	calls.Wait()
	require.NotEmpty(t, ledger.Calls())
	assert.LessOrEqual(t, len(ledger.Calls()), 8)
}
