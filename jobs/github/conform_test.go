//go:build slow

package github_test

import (
	"cmp"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/github/githubtest/conform"
)

// In the slow suite, every request of every test here is checked against GitHub's OpenAPI description.
func init() {
	inspector = func(t *testing.T) githubtest.Inspector {
		validator, err := conform.Load(cmp.Or(os.Getenv(conform.DirVariable), "../../.tools/openapi"))
		require.NoError(t, err, "run .ci/tools/openapi.sh")
		return validator
	}
}
