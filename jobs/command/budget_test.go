package command

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

func TestABudgetCannotLowerTheLimit(t *testing.T) {
	for way, do := range ways {
		t.Run(way, func(t *testing.T) {
			s := newScene(t)
			s.start(threadtest.Waits(job.Wait{For: job.ForBudget, Limit: "job", LimitUSD: 4}))
			for _, usd := range []float64{0.5, 4} {
				refusal := refusalOf(t, do(s, s.Maintainer, Budget{USD: usd}))
				assert.Contains(t, refusal.Message, "is $4.00 already")
				assert.Contains(t, refusal.Notice().Subject, "is $4.00 already")
				require.Equal(t, job.Waiting, s.latest().Job.State)
			}
			require.NoError(t, do(s, s.Maintainer, Budget{USD: 9}))
			assert.ErrorContains(t, do(s, s.Maintainer, Budget{USD: 8}), "is $9.00 already")
			assert.Equal(t, 9.0, s.latest().Job.Budget())
		})
	}
}

func TestAJobsLimitIsTheOneThatItMeetsFirst(t *testing.T) {
	limits := model.Limits{Job: model.USD(10), Thread: model.USD(30)}
	after := func(earlier float64) model.Totals {
		return model.Totals{Job: model.USD(1), Thread: model.USD(earlier + 1)}
	}
	assert.Equal(t, model.USD(10), spendingLimit(&job.Job{}, limits, after(5)))
	assert.Equal(t, model.USD(3), spendingLimit(&job.Job{}, limits, after(27)))
	atThreadsLimit := &job.Job{Wait: &job.Wait{For: job.ForBudget, Limit: "thread", LimitUSD: 20}}
	assert.Equal(t, model.USD(1), spendingLimit(atThreadsLimit, model.Limits{}, after(19)))
}
