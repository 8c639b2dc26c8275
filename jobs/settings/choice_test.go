package settings

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/job"
)

func TestChooseProfile(t *testing.T) {
	s := Settings{DefaultProfile: "usual", PublicProfile: "public", Profiles: map[string]*Profile{
		"default": {}, "usual": {}, "public": {}, "fast": {}, "deploy": {Repositories: []string{"ACME/*", "other/one"}},
	}}
	own, other := job.Repo{Owner: "acme", Name: "a", Private: true}, job.Repo{Owner: "other", Name: "two", Private: true}
	public, local := job.Repo{Owner: "acme", Name: "b"}, job.Repo{Name: "acme", Folder: "/acme"}
	const withheld = `there is no profile "deploy" here: use default or fast or public or usual`
	for _, test := range []struct {
		repos               []job.Repo
		asked, inFile, want string
	}{
		{[]job.Repo{own}, "", "", "usual"},
		{[]job.Repo{own}, "", "fast", "fast"},
		{[]job.Repo{own}, "deploy", "fast", "deploy"},
		{[]job.Repo{own}, "fast", "gone", "fast"},
		{[]job.Repo{other}, "deploy", "", withheld},
		{[]job.Repo{own, other}, "", "deploy", withheld},
		{[]job.Repo{public}, "deploy", "fast", "public"},
		{[]job.Repo{local}, "deploy", "", "deploy"},
		{[]job.Repo{local}, "", "deploy", withheld},
	} {
		got, err := s.ChooseProfile(test.repos, test.asked, test.inFile)
		if err != nil {
			got = err.Error()
		}
		assert.Equal(t, test.want, got, "%+v", test)
	}
	assert.ErrorContains(t, s.CheckProfile([]job.Repo{public}, "fast"), "holds public repositories to public")
	assert.NoError(t, s.CheckProfile([]job.Repo{public}, "public"))
}
