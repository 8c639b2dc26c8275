package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/proof"
)

func TestPlainDiagnosticsDoNotHideACrash(t *testing.T) {
	output := []byte("/workspace/a.bicep(3,7) : Warning no-unused-params: Unused.\nUnhandled exception.\n")
	scan, err := Plain(output, false, nil)
	require.NoError(t, err)
	require.Equal(t, []proof.Finding{
		{Rule: "no-unused-params", Level: "warning", Message: "Unused.", File: "a.bicep", StartLine: 3, EndLine: 3},
	}, scan.Findings)
	_, err = Plain(output, true, nil)
	require.ErrorContains(t, err, "without a diagnostic")
}
