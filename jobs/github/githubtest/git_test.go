package githubtest_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/github/githubtest/internal/fixture"
)

func TestRepoFromFolder(t *testing.T) {
	w, folder := fixture.New(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "run.sh"), []byte("true\n"), 0o755))
	repo, err := w.CreateRepo("acme/tools", githubtest.RepoOptions{
		Folder: folder, Files: map[string]string{"docs/a.md": "a"}, DefaultBranch: "trunk",
	})
	require.NoError(t, err)
	_, err = repo.Push(w.Maintainer, githubtest.Commit{Submodules: map[string]string{"lib": w.Repo.Resolve("main")}})
	require.NoError(t, err)

	refs, err := repo.Refs()
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"refs/heads/trunk": repo.Resolve("trunk")}, refs)

	checkout, out, err := w.As("").TryClone(repo.CloneURL())
	require.NoError(t, err, out)
	assert.Equal(t, "trunk", checkout.Git("branch", "--show-current"))
	assert.Regexp(t, `(?s)^100644 .*docs/a.md\n160000 .*lib\n100755 .*run.sh$`, checkout.Git("ls-files", "--stage"))

	_, err = w.CreateRepo(repo.FullName(), githubtest.RepoOptions{})
	assert.ErrorContains(t, err, "taken")
}

func TestGitChecksTheToken(t *testing.T) {
	w := fixture.New(t)
	w.NewRepo("acme/other", githubtest.RepoOptions{})
	for want, as := range map[string]*fixture.World{
		"could not read Username": w.As(""),
		"Authentication failed":   w.As("ghs_wrong"),
		"Repository not found":    w.Mint(`{"repositories":["other"]}`),
		"403":                     w.Mint(`{"permissions":{"issues":"write"}}`),
	} {
		_, out, err := as.TryClone(w.Repo.CloneURL())
		require.Error(t, err)
		assert.Contains(t, out, want)
	}
	reader := w.Mint(`{"permissions":{"contents":"read"}}`).Clone()
	assert.Contains(t, reader.Refused("push", "origin", "HEAD:topic"), "denied to errand[bot]")
	w.ExpireTokens()
	assert.Contains(t, reader.Refused("fetch"), "Authentication failed")
}

func TestPush(t *testing.T) {
	w := fixture.New(t)
	pull, checkout := w.OpenPull(), w.Clone()
	w.Listen()
	checkout.Git("switch", "topic")
	large := make([]byte, 1<<20) // git sends this much in chunks, after a probe
	_, _ = rand.Read(large)
	head := checkout.Commit("large.bin", string(large))
	checkout.Git("push", "--atomic", "origin", "topic", "HEAD:refs/errand/proofs/"+head)
	assert.Equal(t, head, pull.View().HeadSHA)
	assert.Equal(t, head, w.Repo.Resolve("refs/errand/proofs/"+head))

	assert.Contains(t, checkout.Refused("push", "--force", "origin", "main:refs/pull/1/head"), "hidden ref")
	checkout.Git("push", "origin", ":topic")
	assert.Equal(t, []string{
		"push errand[bot]", "pull_request synchronize errand[bot]", "push errand[bot]", "pull_request closed errand[bot]",
	}, w.Heard())
}

func TestPushOfWorkflowNeedsThePermission(t *testing.T) {
	w := fixture.New(t)
	w.Push("main", ".github/workflows/theirs.yml", "on: push")
	checkout := w.Clone()
	checkout.Commit("list.txt", "harmless")
	checkout.Git("push", "origin", "HEAD:refs/heads/topic")

	head := checkout.Commit(".github/workflows/ci.yml", "on: push")
	assert.Contains(t, checkout.Refused("push", "origin", "HEAD:topic"),
		"(refusing to allow a GitHub App to create or update workflow "+
			"`.github/workflows/ci.yml` without `workflows` permission)")
	assert.Empty(t, w.Repo.Resolve(head), "the objects of a refused push are gone")
	w.Want(403, "POST "+R+"/git/trees", `{"tree":[{"path":".github/workflows/ci.yml","mode":"100644","content":"x"}]}`)

	w.Repo.Installation().SetPermissions(w.Maintainer, map[string]string{"contents": "write", "workflows": "write"})
	allowed := w.Mint("").Clone()
	head = allowed.Commit(".github/workflows/ci.yml", "on: push")
	allowed.Git("push", "origin", "main")
	assert.Equal(t, head, w.Repo.Resolve("main"))
}

func TestRules(t *testing.T) {
	w := fixture.New(t)
	w.Repo.SetRules(
		githubtest.RequireSignatures("errand/*"), githubtest.RequireReviews("main", 2), githubtest.UnfamiliarRule("**"))
	w.Repo.Protect("release")
	assert.Equal(t, "[required_signatures copilot_code_review]", w.Get(R+"/rules/branches/errand/1").At("*.type"))
	assert.Equal(t, "2", w.Get(R+"/rules/branches/main").At("0.parameters.required_approving_review_count"))

	checkout := w.Clone()
	checkout.Commit("list.txt", "unsigned")
	assert.Contains(t, checkout.Refused("push", "origin", "HEAD:errand/1"), "Commits must have verified signatures")
	assert.Contains(t, checkout.Refused("push", "origin", "main"), "through a pull request")
	assert.Contains(t, checkout.Refused("push", "origin", "HEAD:release"), "GH006")
	checkout.Git("push", "origin", "HEAD:refs/errand/proofs/1")

	w.NewRepo("acme/free", githubtest.RepoOptions{Private: true, FreePlan: true})
	assert.Contains(t, w.Want(403, "GET /repos/acme/free/rules/branches/main", "").At("message"), "Upgrade to GitHub Pro")
}

func TestGitData(t *testing.T) {
	w := fixture.New(t)
	w.Repo.SetRules(githubtest.RequireSignatures("**"))
	base := w.Push("main", "old/gone.txt", "gone")
	post := func(status int, kind, format string, args ...any) fixture.Reply {
		return w.Want(status, "POST "+R+"/git/"+kind, fmt.Sprintf(format, args...))
	}
	blob := post(201, "blobs", `{"content":"dHJ1ZQ==","encoding":"base64"}`).At("sha")
	alone := post(201, "trees", `{"tree":[{"path":"run.sh","mode":"100755","type":"blob","sha":%q}]}`, blob)
	assert.Equal(t, "[run.sh]", alone.At("tree.*.path"), "without base_tree nothing else stays")
	tree := post(201, "trees", `{"base_tree":%q,"tree":[{"path":"bin","mode":"040000","type":"tree","sha":%q},
		{"path":"old/gone.txt","mode":"100644","sha":null}]}`, base, alone.At("sha")).At("sha")
	for _, entry := range []string{
		`"path":"missing","sha":null`, `"path":"x"`, `"path":"../x","content":"x"`, `"path":"x","sha":"` + base + `"`,
	} {
		post(422, "trees", `{"base_tree":%q,"tree":[{"mode":"100644",%s}]}`, base, entry)
	}

	signed := post(201, "commits", `{"message":"Add a script","tree":%q,"parents":[%q]}`, tree, base)
	assert.Equal(t, "true", signed.At("verification.verified"))
	assert.True(t, w.Repo.Verified(signed.At("sha")))

	const ref = `{"ref":"refs/heads/errand/1","sha":%q}`
	local := w.Clone()
	unsigned := local.Commit("list.txt", "unsigned")
	local.Git("push", "origin", "HEAD:refs/errand/unsigned")
	assert.Contains(t, post(422, "refs", ref, unsigned).At("message"), "verified signatures")
	post(201, "refs", ref, signed.At("sha"))
	assert.Equal(t, "Reference already exists", post(422, "refs", ref, base).At("message"))
	checkout := w.Clone()
	assert.Regexp(t, `^100755 .*bin/run.sh\n100644 .*list.txt$`, checkout.Git("ls-tree", "-r", "origin/errand/1"))
	checkout.Git("fsck", "--strict")

	w.Want(422, "PATCH "+R+"/git/refs/heads/errand/1", fmt.Sprintf(`{"sha":%q}`, base))
	w.Want(200, "PATCH "+R+"/git/refs/heads/errand/1", fmt.Sprintf(`{"sha":%q,"force":true}`, base))
	assert.Equal(t, base, w.Get(R+"/git/ref/heads/errand/1").At("object.sha"))
}
