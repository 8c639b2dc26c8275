package redact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/secret/redact"
)

func TestAMessageThatEndsLikeASecretIsNotHeldBack(t *testing.T) {
	var log strings.Builder
	// The last word is the start of the secret in base64, which a stream might go on with after the line break.
	fmt.Fprintln(redact.New("hunter2-hunter2").Messages(&log), "hunter2-hunter2 aHVu")
	require.Equal(t, redact.Mask+" aHVu\n", log.String())
}
