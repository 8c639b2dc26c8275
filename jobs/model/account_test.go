package model_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

const streamed = `,"stream":true`

func fetch(c *model.Client, r *http.Request) error {
	resp, err := (&http.Client{Transport: c}).Do(r)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

func TestMetersFromTheWire(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		for _, extra := range []string{"", streamed} {
			ledger := &modeltest.Ledger{}
			usage := modeltest.Usage{Input: 1000, Output: 500, CacheRead: 10_000, CacheWrite: 2000}
			c := a.client(t, saying(modeltest.Bash("ls").Using(usage)), model.Config{}, model.Account{Ledger: ledger})
			require.NoError(t, fetch(c, a.request(t, a.body(extra))))
			want := model.Call{Model: name, Tokens: model.Tokens(usage), Cost: 2000 + 5000 + 1000 + 5000, Priced: true}
			assert.Equal(t, []model.Call{want}, ledger.Calls())
		}
	})
}

func TestPrices(t *testing.T) {
	for _, tc := range []struct {
		api         api
		name, usage string
		want        model.Money
	}{
		{messages, name, `"cache_creation_input_tokens":300,"cache_creation":{"ephemeral_1h_input_tokens":100}`, 900},
		{messages, name, `"input_tokens":0,"iterations":[{"input_tokens":100},{"output_tokens":10}]`, 300},
		{messages, "claude-haiku-4-5-20251001", `"input_tokens":100,"output_tokens":10`, 150},
		{responses, "gpt-6.1-sol", `"input_tokens":272000,"output_tokens":100`, 545_000},
		{responses, "gpt-6.1-sol", `"input_tokens":300000,"output_tokens":100`, 1_201_500},
		{chat, "own", `"prompt_tokens":100,"completion_tokens":10,"prompt_tokens_details":{"cached_tokens":50}`, 370},
	} {
		ledger := &modeltest.Ledger{}
		upstream := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"usage":{%s}}`, tc.usage) })
		cfg := model.Config{Name: tc.name, Prices: map[string]model.Price{"own": {Input: 3, Output: 7}}}
		c := tc.api.client(t, upstream, cfg, model.Account{Ledger: ledger})
		require.NoError(t, fetch(c, tc.api.request(t, `{"model":"`+tc.name+`"}`)))
		assert.Equal(t, tc.want, ledger.Calls()[0].Cost, tc.usage)
	}
}

func TestChargesForCutReplies(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		for _, extra := range []string{"", streamed} {
			ledger := &modeltest.Ledger{}
			upstream := saying(modeltest.Say(strings.Repeat("word", 1000)).FailingFirst(modeltest.CutStream()))
			c := a.client(t, upstream, model.Config{}, model.Account{Ledger: ledger})
			require.ErrorIs(t, fetch(c, a.request(t, a.body(extra))), io.ErrUnexpectedEOF)
			require.Len(t, ledger.Calls(), 1)
			call := ledger.Calls()[0]
			assert.True(t, call.Estimated)
			assert.Positive(t, call.Tokens.Input)
			assert.InDelta(t, 800, call.Tokens.Output, 300)
		}
	})
}

func TestAnImageDoesNotInflateAnEstimate(t *testing.T) {
	ledger := &modeltest.Ledger{}
	c := chat.client(t, saying(modeltest.Fail(modeltest.CutStream())), model.Config{}, model.Account{Ledger: ledger})
	require.Error(t, fetch(c, chat.request(t, chat.body(streamed+`,"image":"`+strings.Repeat("QUJD", 250_000)+`"`))))
	assert.Less(t, ledger.Calls()[0].Tokens.Input, int64(3000))
}

func TestHandlerStreamsAndPassesOnACut(t *testing.T) {
	upstream := saying(modeltest.Say("hi").FailingFirst(modeltest.StallStream(), modeltest.CutStream()))
	front := httptest.NewServer(chat.client(t, upstream, model.Config{}, model.Account{}))
	defer front.Close()
	read := func(limit int64) error {
		resp, err := front.Client().Post(front.URL+string(chat.path), "application/json", strings.NewReader(chat.body(streamed)))
		require.NoError(t, err)
		defer resp.Body.Close()
		_, err = io.CopyN(io.Discard, resp.Body, limit)
		return err
	}
	require.NoError(t, read(10), "the start arrives while the provider is still at work")
	require.ErrorIs(t, read(1<<20), io.ErrUnexpectedEOF)
}

func TestGivesUpOnAStalledStream(t *testing.T) {
	upstream := saying(modeltest.Fail(modeltest.StallStream()))
	c := messages.client(t, upstream, model.Config{StallTimeout: 100 * time.Millisecond}, model.Account{})
	require.ErrorIs(t, fetch(c, messages.request(t, messages.body(streamed))), model.ErrStalled)
}

func TestChargesForACancelledStream(t *testing.T) {
	ledger := &modeltest.Ledger{}
	c := chat.client(t, saying(modeltest.Fail(modeltest.StallStream())), model.Config{}, model.Account{Ledger: ledger})
	ctx, cancel := context.WithCancel(t.Context())
	resp, err := (&http.Client{Transport: c}).Do(chat.request(t, chat.body(streamed)).WithContext(ctx))
	cancel()
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.Len(t, ledger.Calls(), 1)
	assert.Positive(t, ledger.Calls()[0].Cost)
}

func TestErrorsAreFreeAndKeepRetryAfter(t *testing.T) {
	ledger := &modeltest.Ledger{}
	upstream := saying(modeltest.Fail(modeltest.RateLimited(7 * time.Second)))
	w := serve(chat.client(t, upstream, model.Config{}, model.Account{Ledger: ledger}), chat.request(t, chat.body("")))
	assert.Equal(t, "7", w.Header().Get("Retry-After"))
	assert.Empty(t, ledger.Calls())
}

func TestLimitsRefuseBeforeTheProviderIsCalled(t *testing.T) {
	for want, limits := range map[model.LimitError]model.Limits{
		{Limit: model.LimitJob, Value: 2e6, Used: 2e6}:    {Job: model.USD(2), JobTokens: 1},
		{Limit: model.LimitThread, Value: 1e6, Used: 2e6}: {Job: model.USD(3), Thread: model.USD(1)},
		{Limit: model.LimitDay, Value: 1e6, Used: 2e6}:    {Job: model.USD(1), Day: model.USD(1)},
		{Limit: model.LimitMonth, Value: 1e6, Used: 2e6}:  {Month: model.USD(1)},
		{Limit: model.LimitTurns, Value: 1, Used: 1}:      {JobTurns: 1},
	} {
		upstream := saying(modeltest.Say("hi").Using(modeltest.Usage{Input: 1_000_000}))
		c := chat.client(t, upstream, model.Config{}, model.Account{Limits: limits})
		require.NoError(t, fetch(c, chat.request(t, chat.body(""))))
		assert.Nil(t, c.Limit())

		got, _ := errors.AsType[*model.LimitError](fetch(c, chat.request(t, chat.body(""))))
		assert.Equal(t, &want, got)
		w := serve(c, chat.request(t, chat.body("")))
		assert.Equal(t, http.StatusBadRequest, w.Code)
		assert.Contains(t, w.Body.String(), want.Error())
		assert.Equal(t, &want, c.Limit())
		assert.Len(t, upstream.Requests(), 1)
	}
}

func TestAModelWithNoPriceIsLimitedByTokens(t *testing.T) {
	ledger := &modeltest.Ledger{}
	upstream := saying(modeltest.Say("hi").Using(modeltest.Usage{Input: model.DefaultJobTokens}))
	c := chat.client(t, upstream, model.Config{Name: "local"}, model.Account{Ledger: ledger})
	body := chat.body(`,"model":"local"`)
	require.NoError(t, fetch(c, chat.request(t, body)))
	assert.False(t, ledger.Calls()[0].Priced)
	require.ErrorContains(t, fetch(c, chat.request(t, body)), "the limit of 20000000 tokens a job")
}

type unwritableLedger struct {
	modeltest.Ledger
	err error
}

func (l *unwritableLedger) Record(ctx context.Context, call model.Call) error {
	if l.err != nil {
		return l.err
	}
	return l.Ledger.Record(ctx, call)
}

func TestAnUnrecordedCallBlocksTheNext(t *testing.T) {
	ledger := &unwritableLedger{err: errors.New("disk full")}
	c := chat.client(t, saying(modeltest.Say("hi")), model.Config{}, model.Account{Ledger: ledger})
	require.NoError(t, fetch(c, chat.request(t, chat.body(""))))
	require.ErrorIs(t, fetch(c, chat.request(t, chat.body(""))), model.ErrLedger)
	ledger.err = nil
	require.NoError(t, fetch(c, chat.request(t, chat.body(""))))
	assert.Len(t, ledger.Calls(), 2)
}
