package checks

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestABuildOfSeveralModulesSaysWhyItFailed(t *testing.T) {
	const stale = "old/target/surefire-reports/TEST-Old.xml"
	// The report is written until the clock, which may be coarse, has moved on.
	const firstModule = `mkdir -p one/target/surefire-reports; : >now; report=one/target/surefire-reports/TEST-A.xml
		until [ $report -nt now ]; do echo '<testsuite><testcase classname="A" name="adds"/></testsuite>' >$report; done; `
	dir := writeFiles(t, files{
		"pom.xml": "", "bin/java": "", "bin/git": "#!/bin/sh\necho pom.xml\n",
		stale: `<testsuite><testcase classname="Old" name="passed"/></testsuite>`,
	})
	require.NoError(t, os.Chmod(dir+"/bin/java", 0o755))
	require.NoError(t, os.Chmod(dir+"/bin/git", 0o755))
	env := []string{"PATH=" + dir + "/bin:" + os.Getenv("PATH"), "GRADLE_USER_HOME=" + t.TempDir()}

	o := launch(t, dir, firstModule+`echo '[ERROR] Failed to execute goal a:b (c) on project two: Compilation failure'; exit 1`, ecosystem.Scope{}, env...)
	require.NotNil(t, o.Tests)
	assert.Equal(t, []report.Case{{Suite: "A", Name: "adds", Declared: "adds", Status: proof.Pass}}, o.Tests.Cases)
	require.Len(t, o.Tests.Broken, 1)
	assert.Equal(t, "two", o.Tests.Broken[0].Name)
	assert.False(t, o.StepFails)
	assert.FileExists(t, dir+"/"+stale)

	o = launch(t, dir, firstModule+"exit 1", ecosystem.Scope{}, env...)
	assert.True(t, o.StepFails, "no module accounts for it")
}
