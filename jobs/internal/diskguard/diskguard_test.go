package diskguard

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAShortageBetweenTwoLooksIsBelievedOnlyOfALowDisk(t *testing.T) {
	free := uint64(50 << 30)
	w := &Watch{hasLessFree: func(bytes uint64) bool { return free < bytes }}
	w.NoteNoSpace()
	assert.NoError(t, w.Check(), "no command fills such a disk unseen")

	free = 200 << 20
	assert.NoError(t, w.Check(), "a low disk is not a full one")
	free = 50 << 30 // the command that filled it has cleaned up
	w.NoteNoSpace()
	assert.ErrorIs(t, w.Check(), ErrFull)
}
