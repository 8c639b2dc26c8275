//go:build slow

package engines

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/bedrock/bedrocktest"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestAProgramWorksUnchangedOnBedrock(t *testing.T) {
	t.Parallel()
	const id = "eu.anthropic.claude-sonnet-5-5-v1:0"
	for _, s := range []subject{claude, copilot, acp} {
		t.Run(s.engine.Name, func(t *testing.T) {
			t.Parallel()
			scripted := modeltest.New("", steps(s.mend(), s.errand(e2e.Finish())))
			server := httptest.NewServer(&bedrocktest.Server{ModelID: id, Model: scripted})
			t.Cleanup(server.Close)
			s.profile = fmt.Sprintf("model: {provider: bedrock, name: %q, region: %s, base_url: %q}", id, bedrocktest.Region, server.URL)
			w := s.world(t, e2e.Options{Env: bedrocktest.Environment()})
			w.Label()
			w.AwaitJob(1, job.Succeeded)
			statement, _ := proofOf(w)
			assert.Equal(t, proof.Proven, statement.Verdict)
			assert.Equal(t, "bedrock", statement.Model.Provider)
		})
	}
}
