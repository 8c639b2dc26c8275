package checks

import (
	"context"
	"fmt"

	"github.com/errand-bot/errand/jobs/proof"
)

// replayReview runs each of the reviewer's tests that had failed on the base and on the head, and returns a line for each
// result that differs. The tree that was reviewed is not published, unless it is the head's.
func replayReview(ctx context.Context, review *proof.Review, in Input) (differences []string, _ error) {
	if review == nil {
		return nil, nil
	}
	c := NewChallenger(in)
	for _, finding := range review.Findings {
		test := finding.Observed
		if test == nil || !test.Failed() || len(test.Runs) == 0 {
			continue
		}
		for _, side := range []struct {
			plan
			recorded proof.Status
		}{
			{plan{way: proof.OnBaseWithReviewerTest, commit: in.Base}, test.Base},
			{plan{way: proof.OnHeadWithReviewerTest, commit: in.Head}, test.Head},
		} {
			now, err := c.result(ctx, test, side.plan)
			if err != nil {
				return nil, err
			}
			if now != side.recorded && side.recorded != proof.NotRun {
				differences = append(differences, fmt.Sprintf("%s (%s): recorded %s, now %s", test.Path, side.way, side.recorded, now))
			}
		}
	}
	return differences, nil
}
