package settings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/repopattern"
)

// ProfileError says that a profile cannot be used. It does not tell one that is reserved for other repositories from
// one that does not exist, since the answer may be public.
type ProfileError struct {
	Name string
	// Offered are the profiles that could be used.
	Offered []string
	// Forced is set when a public repository is held to the one profile in Offered.
	Forced bool
}

func (e *ProfileError) Error() string {
	switch {
	case e.Forced:
		return fmt.Sprintf("the profile %.40q cannot be used: the operator holds public repositories to %s", e.Name, e.Offered[0])
	case len(e.Offered) == 0:
		return fmt.Sprintf("there is no profile %.40q here, nor any other: the operator can list this repository under one", e.Name)
	}
	return fmt.Sprintf("there is no profile %.40q here: use %s", e.Name, strings.Join(e.Offered, " or "))
}

// ChooseProfile settles the profile of a job on some repositories. The one for public repositories wins over all;
// then what the job asked for, then what the repository's file names, then the operator's default.
func (s Settings) ChooseProfile(repos []job.Repo, asked, inFile string) (string, error) {
	if s.forcesProfile(repos) {
		return s.PublicProfile, nil
	}
	name := cmp.Or(asked, inFile, s.DefaultProfile, DefaultProfile)
	return name, s.checkProfile(repos, name, asked != "" || inFile == "")
}

// CheckProfile returns a [*ProfileError] unless a job on the repositories may ask for the profile.
func (s Settings) CheckProfile(repos []job.Repo, name string) error {
	return s.checkProfile(repos, name, true)
}

// checkProfile takes ownChoice for a choice that no repository's file made. On a local folder that is the operator's,
// who may use any profile; the file may be anyone's.
func (s Settings) checkProfile(repos []job.Repo, name string, ownChoice bool) error {
	if s.forcesProfile(repos) {
		if name == s.PublicProfile {
			return nil
		}
		return &ProfileError{Name: name, Offered: []string{s.PublicProfile}, Forced: true}
	}
	var offered []string
	for _, candidate := range slices.Sorted(maps.Keys(s.Profiles)) {
		barred := func(repo job.Repo) bool { return !s.Profiles[candidate].serves(repo) && (!repo.Local() || !ownChoice) }
		if !slices.ContainsFunc(repos, barred) {
			offered = append(offered, candidate)
		}
	}
	if slices.Contains(offered, name) {
		return nil
	}
	return &ProfileError{Name: name, Offered: offered}
}

func (s Settings) forcesProfile(repos []job.Repo) bool {
	return s.PublicProfile != "" && slices.ContainsFunc(repos, job.Repo.Public)
}

func (p *Profile) serves(repo job.Repo) bool {
	return len(p.Repositories) == 0 || !repo.Local() && repopattern.MatchAny(p.Repositories, repo.String())
}
