package app

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
)

func TestTheLogKeepsToItsLevelAndHoldsNoSecret(t *testing.T) {
	const secret = "a-secret-that-an-error-quotes"
	opened, err := jobs.Open(t.Context(), jobs.Config{DataDir: t.TempDir(), Log: slog.New(slog.DiscardHandler), Secrets: []string{secret}})
	require.NoError(t, err)
	defer opened.Close()
	var out bytes.Buffer
	log := newLogger(config.Log{Format: config.LogText, Level: "warn"}, &out, opened.Redact)

	log.Info("routine")
	log.With("header", secret).Warn("refused "+secret, "error", errors.New("bad key "+secret), slog.Group("reply", "body", secret), "status", 401)
	assert.Equal(t, 1, strings.Count(out.String(), "\n"))
	assert.Contains(t, out.String(), `error="bad key `)
	assert.Contains(t, out.String(), "status=401")
	assert.NotContains(t, out.String(), secret)
}
