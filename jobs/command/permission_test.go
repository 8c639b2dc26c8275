package command

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestThePermissionTable(t *testing.T) {
	gh, err := githubtest.Start(githubtest.Config{Permissions: map[string]string{"metadata": "read"}})
	require.NoError(t, err)
	defer gh.Close()
	maintainer, stranger := gh.CreateUser("maintainer", githubtest.RoleWrite), gh.CreateUser("stranger", githubtest.RoleTriage)
	hosted, err := gh.CreateRepo("acme/widgets", githubtest.RepoOptions{Private: true})
	require.NoError(t, err)
	app, err := github.NewApp(github.Config{
		AppID: gh.AppID(), PrivateKey: gh.PrivateKey(), APIURL: gh.APIURL(), WebURL: gh.WebURL(), GraphQLURL: gh.GraphQLURL(),
	})
	require.NoError(t, err)
	dispatcher := &Dispatcher{GitHub: app, Log: slog.New(slog.DiscardHandler)}
	writer, repo := User(maintainer.ID, "maintainer"), job.Repo{ID: hosted.ID, Owner: "acme", Name: "widgets"}
	may := func(actor Actor, action Action, repos ...job.Repo) bool {
		err := dispatcher.As(actor).May(t.Context(), action, repos...)
		require.True(t, err == nil || Refused(err, Forbidden), err)
		return err == nil
	}

	for action, forWriters := range map[Action]bool{
		ToSee: true, ToSubmit: true, ToAnswer: true, ToInstruct: true, ToContinue: true, ToGrant: true, ToCancel: true, ToRetry: true,
		ToSplit: true, ToUndo: true, ToSnapshot: true, ToOpenShell: false, ToDiscard: false,
		ToRunLocally: false, ToExceedCeiling: false, ToPauseWork: false, ToManageTokens: false, ToManageCredentials: false, ToReadInstallation: false, "something new": false,
		ToManageWorkspaces: false,
	} {
		require.True(t, may(Operator(), action, repo), action)
		require.Equal(t, forWriters, may(writer, action, repo), action)
		require.False(t, may(writer, action), action)
		require.False(t, may(writer, action, job.Repo{Name: "local", Folder: "/local"}), action)
		formerOwnerOfTheLogin := User(stranger.ID, "maintainer")
		for _, outsider := range []Actor{{}, User(0, job.Operator), User(stranger.ID, "stranger"), formerOwnerOfTheLogin} {
			require.False(t, may(outsider, action, repo), "%v may %s", outsider, action)
		}
	}

	hosted.Uninstall(maintainer)
	require.True(t, may(writer, ToSee, repo), "reading trusts a recent answer")
	_, known := dispatcher.access.get(accessKey{writer, repo.ID}, time.Now().Add(accessLifetime+time.Second))
	require.False(t, known, "but not for long")
	require.False(t, may(writer, ToCancel, repo))
	require.False(t, may(writer, ToSee, repo))
}
