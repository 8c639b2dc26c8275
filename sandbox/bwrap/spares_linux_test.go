package bwrap_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

var label = sandbox.Label{Stock: "app", Version: "v1"}

// shelf is a backend that keeps two spares of a stock.
type shelf struct {
	*bwrap.Backend
	t   *testing.T
	dir string
}

func newShelf(t *testing.T) shelf {
	t.Parallel()
	sandboxtest.NeedSparesBack(t)
	dir := t.TempDir()
	return shelf{sandboxtest.BackendWith(t, bwrap.Config{Dir: dir, Spares: 2}), t, dir}
}

func (s shelf) work(spec sandbox.Spec, script string) string {
	box := sandboxtest.Open(s.t, s, spec)
	defer box.Close()
	return sandboxtest.Shell(s.t, box, script)
}

func (s shelf) stock() {
	id := rand.Text()
	s.work(sandbox.Spec{Workspace: id}, "seq 40 | xargs touch; touch ~/dropped")
	require.NoError(s.t, s.Seal(s.t.Context(), id, label, []byte("note")))
}

func (s shelf) spares() []sandbox.Spare {
	spares, err := s.Spares(s.t.Context())
	require.NoError(s.t, err)
	return spares
}

// borrow works in a spare, removes the workspace, and returns what the loan said.
func (s shelf) borrow(script string, grants ...sandbox.Grant) sandbox.Loan {
	loan, err := s.Lend(s.t.Context(), s.spares()[0].ID, "job")
	require.NoError(s.t, err)
	s.work(sandbox.Spec{Workspace: "job", Grants: grants}, script)
	require.NoError(s.t, s.Remove(s.t.Context(), "job"))
	workspaces, err := s.List(s.t.Context())
	require.NoError(s.t, err)
	assert.Empty(s.t, workspaces)
	return loan
}

func TestASpareComesBackWithNothingOfItsBorrower(t *testing.T) {
	s := newShelf(t)
	s.stock()
	loan := s.borrow("test ! -e ~/dropped; echo planted | tee 7 new ~/home /tmp/tmp")
	assert.Equal(t, "note", string(loan.Note))
	assert.Empty(t, loan.Missing)
	// The files in /tmp are not counted, since a toolchain may be shown there.
	loan = s.borrow(`test "$(find . ~ -type f | wc -l)" = 39; test ! -e /tmp/tmp; ! grep -r planted . ~`)
	assert.Equal(t, []string{"7"}, loan.Missing)

	s.borrow("rm 1 2 3")
	assert.Empty(t, s.spares(), "one that is worn is not kept")
}

func TestASpareIsLentOnceAndOnlyToANewWorkspace(t *testing.T) {
	s := newShelf(t)
	s.stock()
	spare := s.spares()[0]
	assert.Equal(t, label, spare.Label)
	s.work(sandbox.Spec{Workspace: "old"}, "touch work")
	_, err := s.Lend(t.Context(), spare.ID, "old")
	assert.Equal(t, sandbox.CodeBusy, sandbox.CodeOf(err))
	_, err = s.Lend(t.Context(), spare.ID, "first")
	require.NoError(t, err)
	_, err = s.Lend(t.Context(), spare.ID, "second")
	assert.Equal(t, sandbox.CodeNotFound, sandbox.CodeOf(err))

	s.stock()
	s.stock()
	require.NoError(t, s.Remove(t.Context(), "first"))
	assert.Len(t, s.spares(), 2)
}

func TestASpareThatCouldHaveBeenPassedOnIsNotTakenBack(t *testing.T) {
	s, shared := newShelf(t), t.TempDir()
	require.NoError(t, os.Chmod(shared, 0o777))
	s.stock()
	s.borrow("true", sandbox.Grant{GuestPath: "/mnt/drop", HostPath: shared})
	assert.Empty(t, s.spares())
}

func TestWhatACrashOrOtherSettingsLeftIsNeverLent(t *testing.T) {
	s := newShelf(t)
	s.stock()
	require.NoError(t, os.MkdirAll(filepath.Join(s.dir, sandbox.SparesFolder, rand.Text(), "workspace"), 0o755))
	s.Backend = sandboxtest.BackendWith(t, bwrap.Config{Dir: s.dir})
	assert.Zero(t, s.MaxSpares())
	require.Len(t, s.spares(), 2)
	for _, spare := range s.spares() {
		assert.Zero(t, spare.Label)
		_, err := s.Lend(t.Context(), spare.ID, "job")
		assert.Equal(t, sandbox.CodeNotFound, sandbox.CodeOf(err))
		require.NoError(t, s.Discard(t.Context(), spare.ID))
	}
	assert.Empty(t, s.spares())
}
