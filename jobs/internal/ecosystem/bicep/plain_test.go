package bicep

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestPlainDiagnosticsDoNotHideACrash(t *testing.T) {
	output := []byte("/workspace/a.bicep(3,7) : Warning no-unused-params: Unused.\nUnhandled exception.\n")
	scan, err := readPlain(output, false, nil)
	require.NoError(t, err)
	require.Equal(t, []proof.Finding{
		{Rule: "no-unused-params", Level: "warning", Message: "Unused.", File: "a.bicep", StartLine: 3, EndLine: 3},
	}, scan.Findings)
	_, err = readPlain(output, true, nil)
	require.ErrorContains(t, err, "without a diagnostic")
}

// The output of a program that failed is never a clean scan.
func FuzzPlain(f *testing.F) {
	f.Add("/workspace/main.bicep(3,7) : Error BCP018: Expected a name.\n/workspace/a.bicep(1,1-4) : Warning unused: Unused.")
	f.Add("/workspace/../etc/passwd(1,1) : Error BCP018: Outside.")
	f.Fuzz(func(t *testing.T, text string) {
		if scan, err := readPlain([]byte(text), true, nil); err == nil {
			levels := map[string]bool{}
			for _, finding := range scan.Findings {
				require.True(t, finding.File == "" || filepath.IsLocal(finding.File), finding.File)
				require.Contains(t, []string{"error", "warning", "note"}, finding.Level)
				require.True(t, 0 <= finding.StartLine && finding.StartLine <= finding.EndLine)
				require.LessOrEqual(t, len(finding.Message), report.MaxOutput)
				levels[finding.Level] = true
			}
			require.True(t, levels["error"])
		}
	})
}
