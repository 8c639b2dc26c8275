package sideline

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

// untilStopped returns work that says where it runs.
func untilStopped(started chan<- string) func(context.Context, string) {
	return func(ctx context.Context, workspace string) {
		started <- workspace
		<-ctx.Done()
	}
}

func TestTasksKeepWithinTheCoresOfAllJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cores, started := NewCores(2), make(chan string, 3)
		one, other := New(cores, "a", "b"), New(cores, "c")
		leave := other.Occupy()
		first := one.Start(t.Context(), untilStopped(started))
		synctest.Wait()
		one.Start(t.Context(), untilStopped(started))
		synctest.Wait()
		assert.Len(t, started, 1)
		assert.False(t, first.Withdraw())

		other.Occupy()() // A job's own work goes on though no core is free, and frees none when it ends.
		synctest.Wait()
		assert.Len(t, started, 1)

		leave()
		leave()
		assert.Equal(t, []string{"a", "b"}, []string{<-started, <-started})
		one.Stop()
		assert.Empty(t, cores)
	})
}

func TestATaskThatIsWithdrawnNeverBegins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := make(chan string, 2)
		line := New(NewCores(2), "only")
		first := line.Start(t.Context(), untilStopped(started))
		synctest.Wait()
		assert.True(t, line.Start(t.Context(), untilStopped(started)).Withdraw())
		first.Stop()
		synctest.Wait()
		assert.Len(t, started, 1)

		var none *Line
		assert.True(t, none.Start(t.Context(), untilStopped(started)).Withdraw())
	})
}
