//go:build slow && linux

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/sandbox"
)

// defaultSpares is that of sandbox.spare_worktrees.
const defaultSpares = 4

// lendable is the name of a spare that is fit to lend. It has the stock and the commit.
var lendable = regexp.MustCompile(`^[0-9a-f]+\.([a-z0-9]+)\.([0-9a-f]{40})\.[A-Z0-9]+$`)

// enlarge makes the repository one that gets spare worktrees, which the sample is too small for.
func (s *scene) enlarge() {
	files := map[string]string{}
	for i := range 1000 {
		files[fmt.Sprint("many/", i)] = " "
	}
	s.push(githubtest.Commit{Files: files})
}

func (s *scene) push(commit githubtest.Commit) {
	_, err := s.Repo.Push(s.Maintainer, commit)
	require.NoError(s.T, err)
}

func (s *scene) shelf() string { return filepath.Join(s.DataDir, "workspaces", sandbox.SparesFolder) }

// shelved returns the names of the spares that are fit to lend, and of all else that lies among them.
func (s *scene) shelved() (ready, unready []string) {
	entries, _ := os.ReadDir(s.shelf())
	for _, entry := range entries {
		if lendable.MatchString(entry.Name()) {
			ready = append(ready, entry.Name())
		} else {
			unready = append(unready, entry.Name())
		}
	}
	return ready, unready
}

// shelfLeftovers lists all among the spares but the configured number of whole ones.
func (s *scene) shelfLeftovers() (left []string) {
	ready, unready := s.shelved()
	for _, name := range unready {
		left = append(left, "half a spare "+name)
	}
	stocks := map[string]int{}
	for _, name := range ready {
		parts := lendable.FindStringSubmatch(name)
		stocks[parts[1]]++
		if stocks[parts[1]] > s.maxSpares {
			left = append(left, "a spare too many "+name)
		}
		for _, flaw := range s.flaws(filepath.Join(s.shelf(), name), parts[2]) {
			left = append(left, fmt.Sprintf("the spare %s: %s", name, flaw))
		}
	}
	return left
}

// flaws holds a spare against its commit. It may lack only what it says that it lacks.
func (s *scene) flaws(spare, commit string) (found []string) {
	entries, _ := os.ReadDir(spare)
	for _, entry := range entries {
		if !slices.Contains([]string{"lock", "note", "missing", "seal", "workspace"}, entry.Name()) {
			found = append(found, "stray "+entry.Name())
		}
	}
	// With a new index, git reads every file.
	const compare = `set -e; test ! -e .git || echo "stray .git"
		git read-tree "$0"; git update-index -q --refresh
		git ls-files --others --directory | sed 's/^/stray /'
		git diff-files --name-status | sed 's/^D./lacks /; s/^[MT]./altered /'`
	git := exec.Command("sh", "-c", compare, commit)
	git.Dir = filepath.Join(spare, "workspace")
	git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_DIR=" + s.Repo.Dir(), "GIT_WORK_TREE=.", "GIT_INDEX_FILE=" + filepath.Join(s.T.TempDir(), "index")}
	output, err := git.CombinedOutput()
	if err != nil {
		return append(found, fmt.Sprintf("%v: %s", err, output))
	}
	missing, err := os.ReadFile(filepath.Join(spare, "missing"))
	if err != nil {
		return append(found, err.Error())
	}
	for line := range strings.Lines(string(output)) {
		line = strings.TrimSpace(line)
		if !slices.ContainsFunc(strings.Split(string(missing), "\x00"), func(path string) bool { return strings.HasPrefix(line+"/", "lacks "+path+"/") }) {
			found = append(found, line)
		}
	}
	return found
}
