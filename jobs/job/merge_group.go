package job

import (
	"fmt"
	"path"
	"strings"
)

// QueuePrefix begins the branch of every merge group, which goes on with the base and a name: BASE/pr-NUMBER-COMMIT.
const QueuePrefix = "gh-readonly-queue/"

// QueueBase returns the branch that a merge group's branch is to be merged into, or "" for any other branch.
func QueueBase(branch string) string {
	rest, queued := strings.CutPrefix(branch, QueuePrefix)
	if !queued || !strings.Contains(rest, "/") {
		return ""
	}
	return path.Dir(rest)
}

// MergeGroup returns the activity for a merge group's branch. The pusher is zero where GitHub has not named one.
func MergeGroup(repo Repo, branch, commit string, pusher Sender) Activity {
	return Activity{
		Key: fmt.Sprintf("%s %d %s", GroupQueued, repo.ID, commit), Kind: GroupQueued, Place: Place{Repo: repo},
		Sender: pusher, Branch: branch, Commit: commit,
	}
}
