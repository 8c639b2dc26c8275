package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAShortageBetweenTwoLooksIsBelievedOnlyOfALowDisk(t *testing.T) {
	free := uint64(50 << 30)
	w := &roomWatch{hasLessFree: func(bytes uint64) bool { return free < bytes }}
	w.hearOfNoSpace()
	assert.NoError(t, w.check(), "no command fills such a disk unseen")

	free = 200 << 20
	assert.NoError(t, w.check(), "a low disk is not a full one")
	free = 50 << 30 // the command that filled it has cleaned up
	w.hearOfNoSpace()
	assert.ErrorIs(t, w.check(), errDiskFull)
}
