package checks

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/policy"
)

// CachePrefix is the folder of the results that are kept for reuse. Below it are the format's version and a folder for
// each repository, which has what all jobs may use and a folder for each job. Any of it may be deleted at any time.
const CachePrefix = "base-results"

// ledger keeps each run's result as it comes, so that none is made twice: not after a restart, not in a later round,
// and not if a side task has made it already. reuse.go says which runs count as the same.
type ledger struct {
	// store is nil where nothing is kept.
	store  blob.Store
	folder string
	job    string
	// sitting is new for each check. Only within it is a result reused that may say more of the machine than of the code.
	sitting string
	// asked counts the runs of each name, so that a repeat is never answered with the run before it.
	asked map[string]int
	// shared are the keys, of those that all jobs use, that have been read or written.
	shared []string
}

func newLedger(in Input) ledger {
	l := ledger{store: in.Cache, sitting: rand.Text(), asked: map[string]int{}}
	if l.store != nil {
		// The mirror is the repository's identity: a name can pass to another repository.
		l.folder = fmt.Sprintf("%s/3/%.32s", CachePrefix, digest(in.Repo.Mirror().Objects()))
		l.job = cmp.Or(in.Job, l.sitting)
	}
	return l
}

// fork returns a ledger for a side task, whose runs will be the next that this one is asked for.
func (l ledger) fork() ledger {
	l.asked = maps.Clone(l.asked)
	l.shared = nil
	return l
}

func (l *ledger) ownKey(name string) string    { return l.folder + "/" + l.job + "/" + name }
func (l *ledger) sharedKey(name string) string { return l.folder + "/" + name }

// entry is what one run left. It is stored as JSON, and then the logs and artifacts in that order: one blob, so that it
// appears and goes as a whole, and the files outside the JSON, so that they can be streamed.
type entry struct {
	Job string `json:"job"`
	// Sitting is empty if any may use the entry.
	Sitting string `json:"sitting,omitempty"`
	// Runs ends with the one that was asked for. Those before it built what it needs.
	Runs []*observation `json:"runs"`
	// Partial is that of the last run's outcome.
	Partial *report.Tests `json:"partial,omitempty"`
	// FailedSteps are the optional steps of its sandbox's set-up that failed.
	FailedSteps []policy.Command `json:"failedSteps,omitempty"`
	Sizes       []int64          `json:"sizes"`
}

func (e *entry) last() *observation { return e.Runs[len(e.Runs)-1] }

func (e *entry) files() (files []*spooled) {
	for _, o := range e.Runs {
		files = append(files, &o.log)
		for i := range o.Artifacts {
			files = append(files, &o.Artifacts[i].file)
		}
	}
	return files
}

func (l *ledger) write(ctx context.Context, key string, e entry) error {
	var contents []io.Reader
	for _, file := range e.files() {
		content, err := file.open()
		if err != nil {
			return err
		}
		defer content.Close()
		contents = append(contents, content)
		e.Sizes = append(e.Sizes, file.size)
	}
	e.Job = l.job
	e.Partial = e.last().Outcome.Partial
	header, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return l.store.Put(ctx, key, io.MultiReader(bytes.NewReader(header), io.MultiReader(contents...)))
}

var errDamaged = errors.New("it is damaged")

// read puts an entry's files into a spool. It returns nothing if there is none that this sitting may use.
func (l *ledger) read(ctx context.Context, key string, into *spool) (*entry, error) {
	content, err := l.store.Open(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer content.Close()
	e, header := &entry{}, json.NewDecoder(content)
	if err := header.Decode(e); err != nil || e.Sitting != "" && e.Sitting != l.sitting {
		return nil, err
	}
	isEmpty := func(o *observation) bool { return o == nil || o.Outcome == nil }
	if len(e.Runs) == 0 || slices.ContainsFunc(e.Runs, isEmpty) || len(e.Sizes) != len(e.files()) {
		return nil, errDamaged
	}
	rest := io.MultiReader(header.Buffered(), content)
	for i, file := range e.files() {
		if *file, err = into.add(io.LimitReader(rest, e.Sizes[i])); err != nil {
			return nil, err
		}
		if file.size != e.Sizes[i] {
			return nil, errDamaged
		}
	}
	for _, o := range e.Runs {
		into.attach(o.Outcome, o.log)
		o.Outcome.Blocked = len(o.Blocked) > 0
		o.Run.Cached = e.Job != l.job
	}
	e.last().Outcome.Partial = e.Partial
	return e, nil
}

// forgetShared drops what other jobs could use, once a second run has put it in doubt.
func (l *ledger) forgetShared(ctx context.Context) error {
	keys := l.shared
	l.shared = nil
	if len(keys) == 0 {
		return nil
	}
	return blob.DeleteAll(ctx, l.store, keys)
}

// speaksOfCode is false of a result that may be the machine's doing: a time-out, a refused host, a process that was killed.
func speaksOfCode(o *verdict.Outcome) bool {
	const killed = 128
	return o.Conclusive() && !o.Blocked && o.ExitCode >= 0 && o.ExitCode <= killed
}

// digest names plain data.
func digest(values ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(values); err != nil {
		panic(fmt.Sprintf("digest of data that is not plain: %v", err))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
