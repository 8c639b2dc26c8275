package job

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestChooseProfile(t *testing.T) {
	s := Settings{DefaultProfile: "usual", PublicProfile: "public", Profiles: map[string]*Profile{
		"default": {}, "usual": {}, "public": {}, "fast": {}, "deploy": {Repositories: []string{"ACME/*", "other/one"}},
	}}
	own, other := Repo{Owner: "acme", Name: "a", Private: true}, Repo{Owner: "other", Name: "two", Private: true}
	public, local := Repo{Owner: "acme", Name: "b"}, Repo{Name: "acme", Folder: "/acme"}
	const withheld = `there is no profile "deploy" here: use default or fast or public or usual`
	for _, test := range []struct {
		repos               []Repo
		asked, inFile, want string
	}{
		{[]Repo{own}, "", "", "usual"},
		{[]Repo{own}, "", "fast", "fast"},
		{[]Repo{own}, "deploy", "fast", "deploy"},
		{[]Repo{own}, "fast", "gone", "fast"},
		{[]Repo{other}, "deploy", "", withheld},
		{[]Repo{own, other}, "", "deploy", withheld},
		{[]Repo{public}, "deploy", "fast", "public"},
		{[]Repo{local}, "deploy", "", "deploy"},
		{[]Repo{local}, "", "deploy", withheld},
	} {
		got, err := s.ChooseProfile(test.repos, test.asked, test.inFile)
		if err != nil {
			got = err.Error()
		}
		assert.Equal(t, test.want, got, "%+v", test)
	}
	assert.ErrorContains(t, s.CheckProfile([]Repo{public}, "fast"), "holds public repositories to public")
	assert.NoError(t, s.CheckProfile([]Repo{public}, "public"))
}
