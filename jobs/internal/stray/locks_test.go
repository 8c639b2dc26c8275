package stray

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALockFileIsWorkOnlyWhenItIsAskedFor(t *testing.T) {
	present := map[string][]byte{"Cargo.lock": []byte("version = 4"), "api/poetry.lock": []byte("#"), "web/yarn.lock": []byte("#")}
	work := Work{
		Files: []string{"Cargo.toml", "api/pyproject.toml", "member/Cargo.toml", "web/package.json", "web/yarn.lock"},
		Read:  func(name string) []byte { return present[name] },
	}
	assert.Equal(t, []string{"Cargo.lock"}, AskedLocks("Commit cargo.lock", work))
	assert.Equal(t, []string{"Cargo.lock", "api/poetry.lock"}, AskedLocks("Builds differ.\nPlease add the lockfiles.", work))
	assert.Empty(t, AskedLocks("Update yarn.lock", work))
	assert.Empty(t, AskedLocks("A deadlock when we block files", work))
}
