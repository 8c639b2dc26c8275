package jobs

import "context"

// LiveIssues returns the numbers of the issues in a repository that have a live job.
func (s *Service) LiveIssues(ctx context.Context, repo int64) ([]int, error) {
	records, err := s.store.LiveIn(ctx, repo)
	var numbers []int
	for _, record := range records {
		if place := record.Job.Place; place.Repo.ID == repo && place.Number != 0 && !place.Pull {
			numbers = append(numbers, place.Number)
		}
	}
	return numbers, err
}
