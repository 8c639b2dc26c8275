package command

import (
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/jobs/internal/codegraph/gocode"
	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
)

// batch is how many files are read at a time, since each reading may be a round trip to the server.
const batch = 100

// state is what an update leaves.
type state struct {
	gocode.Result
	// unread counts the files that this build has no parser for.
	unread int
}

func (c Command) update(x *index.Index, repos []*index.Repo, thorough bool) (s state, err error) {
	if s.Result, err = gocode.Update(x, repos, c.Toolchain, thorough); err != nil {
		return s, err
	}
	for _, repo := range repos {
		files := slices.DeleteFunc(slices.Clone(repo.Files), func(f index.File) bool {
			return graph.LanguageOf(f.Path) == "" || graph.LanguageOf(f.Path) == graph.Go
		})
		if c.Parse == nil {
			s.unread += len(files)
			continue
		}
		changed := slices.DeleteFunc(slices.Clone(files), func(f index.File) bool { return x.Get(unitName(f)) != nil })
		for some := range slices.Chunk(changed, batch) {
			if err := c.parse(x, repo, some); err != nil {
				return s, err
			}
		}
		for _, file := range files {
			for _, parsed := range x.Get(unitName(file)).Files {
				s.Files = append(s.Files, index.Placed{Path: repo.Prefix + file.Path, Facts: parsed.Facts})
			}
		}
	}
	return s, nil
}

// unitName is by content alone, so a file that moves is not parsed again.
func unitName(f index.File) string { return string(graph.LanguageOf(f.Path)) + " " + f.ID }

func (c Command) parse(x *index.Index, repo *index.Repo, files []index.File) error {
	contents, err := repo.Read(files)
	if err != nil {
		return err
	}
	units := make([]*index.Unit, len(files))
	err = inParallel(len(files), func(i int) error {
		facts := &graph.Facts{Broken: true}
		if contents[i] != nil {
			facts = c.Parse(graph.LanguageOf(files[i].Path), contents[i])
		}
		units[i] = &index.Unit{Name: unitName(files[i]), Files: []index.UnitFile{{Facts: index.Pack(facts.Encode())}}}
		return nil
	})
	for _, unit := range units {
		x.Put(unit)
	}
	return err
}

func unpack(placed []index.Placed) ([]graph.File, error) {
	files := make([]graph.File, len(placed))
	return files, inParallel(len(placed), func(i int) error {
		data, err := placed[i].Facts.Unpack()
		files[i].Path = placed[i].Path
		if err == nil {
			files[i].Facts, err = graph.Decode(data)
		}
		return err
	})
}

func inParallel(count int, do func(i int) error) error {
	var group errgroup.Group
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		group.Go(func() error {
			for i := first; i < count; i += workers {
				if err := do(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
