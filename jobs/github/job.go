package github

import "github.com/errand-bot/errand/jobs/job"

// For returns the repository that a job names.
func (a *App) For(repo job.Repo) *Repo {
	return a.Repo(RepoRef{ID: repo.ID, Owner: repo.Owner, Name: repo.Name, InstallationID: repo.Installation})
}

// Repo returns the repository as jobs know it.
func (i RepoInfo) Repo() job.Repo {
	return job.Repo{ID: i.ID, Owner: i.Owner, Name: i.Name, Installation: i.InstallationID, Private: i.Private, PullsOff: i.PullsOff}
}

// Sender returns the account as jobs know it.
func (u User) Sender() job.Sender { return job.Sender{Login: u.Login, Bot: u.Bot} }

// Activity returns the writing of the comment, at the place that holds it.
func (c Comment) Activity(place job.Place) job.Activity {
	return job.Activity{
		Kind: job.Commented, Place: place, Sender: c.Author.Sender(), At: c.CreatedAt, ID: c.ID, Text: c.Body,
	}.Keyed()
}
