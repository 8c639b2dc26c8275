// Package guide reads the files in which maintainers tell the agent how to work: AGENTS.md, those that they wrote for
// Claude Code, Copilot and Cursor, and the pull request template. What is lost of one that is too long, or is not UTF-8,
// is counted, so that people can be told.
// It also draws the short map of a repository with which the agent starts.
package guide

import (
	"io/fs"
	"path"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/textfile"
	"github.com/errand-bot/errand/templates/markdown"
)

const maxGuideBytes = 64_000

// Guide is a file in which maintainers tell the agent how to work, and what was lost in reading it.
type Guide struct {
	Text string
	Lost job.Omissions
}

// first returns the first of the named files that the tree has, in any letter case, or one with no text.
func first(tree fs.FS, as job.Writing, names ...string) Guide {
	for _, name := range names {
		entries, _ := fs.ReadDir(tree, path.Dir(name))
		for _, entry := range entries {
			if !strings.EqualFold(entry.Name(), path.Base(name)) {
				continue
			}
			if content, err := fs.ReadFile(tree, path.Join(path.Dir(name), entry.Name())); err == nil {
				return decodeGuide(content, as)
			}
		}
	}
	return Guide{}
}

func decodeGuide(content []byte, as job.Writing) Guide {
	text, err := textfile.Read(content)
	g := Guide{Text: markdown.Clip(maxGuideBytes, text)}
	if err != nil {
		g.Lost.Add(job.Omission{What: job.UnreadEncoding, In: as, Count: 1})
	}
	if g.Text != text {
		g.Lost.Add(job.Omission{What: job.UnreadEnd, In: as, Count: 1})
	}
	return g
}

// Template returns the repository's pull request template, from wherever GitHub looks for it.
func Template(repo *clone.Repo, commit string) (Guide, error) {
	tree, err := repo.Git.FS(commit)
	if err != nil || !repo.Forge.HasPullRequests() {
		return Guide{}, err
	}
	const name = "pull_request_template.md"
	return first(tree, job.InTemplate, ".github/"+name, name, "docs/"+name), nil
}
