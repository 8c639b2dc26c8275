// Package conform checks the GitHub stand-in's traffic against GitHub's published OpenAPI description: the requests
// of the program under test, the stand-in's replies, and its webhooks. It is for tests only.
//
// The description is not part of the repository. The script .ci/tools/openapi.sh installs it, and the variable
// ERRAND_OPENAPI_DIR says where.
package conform

import (
	"os"
	"sync"
	"testing"

	"github.com/errand-bot/errand/jobs/github/githubtest"
)

// DirVariable names the environment variable that holds the description's folder.
const DirVariable = "ERRAND_OPENAPI_DIR"

// Watch fails the test if the stand-in has any Problems when it ends. When ERRAND_OPENAPI_DIR is set, every
// departure from the description is one.
func Watch(t testing.TB, gh *githubtest.Server) {
	t.Helper()
	if dir := os.Getenv(DirVariable); dir != "" {
		validator, err := Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		gh.SetInspector(validator)
	}
	t.Cleanup(func() {
		for _, problem := range gh.Problems() {
			t.Errorf("GitHub stand-in: %s", problem)
		}
	})
}

var loaders sync.Map // a func() (*Validator, error) by folder

// Load reads the description in dir, once in a process.
func Load(dir string) (*Validator, error) {
	loader, _ := loaders.LoadOrStore(dir, sync.OnceValues(func() (*Validator, error) { return load(dir) }))
	return loader.(func() (*Validator, error))()
}
