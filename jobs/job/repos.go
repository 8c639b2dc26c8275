package job

// Repos returns every repository that the thread concerns. Whoever sees or steers it must be able to write to all.
func (t *Thread) Repos() []Repo {
	repos := []Repo{t.Origin.Repo}
	for _, target := range t.Targets {
		if target.Repo.ID != t.Origin.Repo.ID {
			repos = append(repos, target.Repo)
		}
	}
	return repos
}
