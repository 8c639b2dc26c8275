package app

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
)

func TestTheLogKeepsToItsLevelAndHoldsNoSecret(t *testing.T) {
	const secret = "a-secret-that-an-error-quotes"
	var (
		out     bytes.Buffer
		service atomic.Pointer[jobs.Service]
	)
	log := slog.New(redacting{NewLogger(config.Log{Format: config.LogText, Level: "warn"}, &out).Handler(), &service})
	opened, err := jobs.Open(t.Context(), jobs.Config{DataDir: t.TempDir(), Log: log, Secrets: []string{secret}})
	require.NoError(t, err)
	defer opened.Close()
	service.Store(opened)

	log.Info("routine")
	log.With("header", secret).Warn("refused "+secret, "error", errors.New("bad key "+secret), slog.Group("reply", "body", secret), "status", 401)
	assert.Equal(t, 1, strings.Count(out.String(), "\n"))
	assert.Contains(t, out.String(), `error="bad key `)
	assert.Contains(t, out.String(), "status=401")
	assert.NotContains(t, out.String(), secret)
}
