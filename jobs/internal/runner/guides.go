package runner

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/textfile"
	"github.com/errand-bot/errand/templates/markdown"
)

const maxGuideBytes = 64_000

// guide is a file in which maintainers tell the agent how to work, and what was lost in reading it.
type guide struct {
	text string
	lost job.Omissions
}

// readGuide returns the first of the named files that the tree has, in any letter case, or one with no text.
func readGuide(tree fs.FS, as job.Writing, names ...string) guide {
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
	return guide{}
}

func decodeGuide(content []byte, as job.Writing) guide {
	text, err := textfile.Read(content)
	g := guide{text: markdown.Clip(maxGuideBytes, text)}
	if err != nil {
		g.lost.Add(job.Omission{What: job.UnreadEncoding, In: as, Count: 1})
	}
	if g.text != text {
		g.lost.Add(job.Omission{What: job.UnreadEnd, In: as, Count: 1})
	}
	return g
}

// templateGuide returns the repository's pull request template, from wherever GitHub looks for it.
func (s *site) templateGuide(commit string) (guide, error) {
	tree, err := s.git.FS(commit)
	if err != nil || s.repo.Local() {
		return guide{}, err
	}
	const name = "pull_request_template.md"
	return readGuide(tree, job.InTemplate, ".github/"+name, name, "docs/"+name), nil
}

func (s *site) pullTemplate(commit string) (string, error) {
	template, err := s.templateGuide(commit)
	return template.text, err
}

// tellOfLosses reports what the guides lost, once, although they are read each time that the agent starts.
func (r *run) tellOfLosses(ctx context.Context, guides []guide) error {
	var untold job.Omissions
	for _, g := range guides {
		for _, lost := range g.lost {
			if !slices.Contains(r.Job.LeftOut, lost) && !slices.Contains(untold, lost) {
				r.logf("the agent does not get all of the %s: it must be UTF-8, and at most 64 KB (%s)", lost.In, lost.What)
				untold.Add(lost)
			}
		}
	}
	if len(untold) == 0 {
		return nil
	}
	return r.update(ctx, func(record *job.Record) error {
		record.LeaveOut(untold)
		return nil
	})
}
