package checks

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/probe"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	// maxMutants bounds the runs, and so the logs in a proof, however quick the tests are.
	maxMutants = 60
	// enoughMutants is how many must build and go unnoticed for a test to be called idle, where there are more.
	enoughMutants = 16
	// maxUndoneBytes keeps a large hunk out of the proof.
	maxUndoneBytes = 4 << 10
	maxShownBytes  = 120
)

// mutant is a wrong version of a changed line, or a hunk that is undone.
type mutant struct {
	probe.Mutant
	undoes bool
}

func (m mutant) place() place { return place{m.File, m.Line} }

// listMutants spreads them out: every file comes before a second line of any, and every line before its second mutant.
// A hunk is undone where nothing better can be made of it: if it only removes code, or its language has no dialect.
func (b *bench) listMutants() []mutant {
	var files [][][]mutant
	var unknown []string
	hunks := 0
	for _, p := range b.code {
		hunks += len(p.Hunks)
	}
	for _, p := range b.code {
		var lines [][]mutant
		dialect := known.DialectOf(p.Path)
		if dialect.Extensions == "" {
			unknown = append(unknown, p.Path)
		} else {
			file := probe.Read(p.Path, p.Text, p.Language, dialect)
			for _, line := range p.NewLines {
				var own []mutant
				for _, m := range file.Mutants(line) {
					own = append(own, mutant{Mutant: m})
				}
				if own != nil {
					lines = append(lines, own)
				}
			}
		}
		for _, h := range p.Hunks[:min(len(p.Hunks), maxMutants)] {
			// Without its only hunk the head's code is the base's, which has been seen to fail.
			if m, ok := undo(p, h); ok && hunks > 1 && (dialect.Extensions == "" || len(h.Added) == 0) {
				lines = append(lines, []mutant{m})
			}
		}
		files = append(files, lines)
	}
	if len(unknown) > 0 {
		b.leaveOpen(proof.NoMutantsIn+"%s.", plaintext.Some(unknown, maxNamedInNote))
	}
	return probe.Interleave(probe.Interleave(files))
}

// hasDialect reports whether some of the changed code is in a language of which mutants can be made.
func (b *bench) hasDialect() bool {
	return slices.ContainsFunc(b.code, func(p change.Program) bool { return known.DialectOf(p.Path).Extensions != "" })
}

func undo(p change.Program, h worktree.Hunk) (mutant, bool) {
	lines := strings.SplitAfterN(p.Text, "\n", h.NewStart)
	was, now := strings.Join(h.Added, ""), strings.Join(h.Removed, "")
	rest := lines[len(lines)-1]
	edit := proof.Edit{File: p.Path, Line: h.NewStart, Offset: len(p.Text) - len(rest), Length: len(was), Text: now}
	return mutant{probe.Mutant{Edit: edit, Was: was}, true}, strings.HasPrefix(rest, was) && len(now) <= maxUndoneBytes && utf8.ValidString(now)
}

// commitAltered makes the head with some edits.
func (c *checker) commitAltered(ctx context.Context, edits []proof.Edit) (string, error) {
	files, err := c.Repo.FS(c.Head)
	if err != nil {
		return "", err
	}
	byFile := map[string][]proof.Edit{}
	for _, e := range edits {
		byFile[e.File] = append(byFile[e.File], e)
	}
	var altered []worktree.Edit
	for name, own := range byFile {
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return "", fmt.Errorf("alter %s: %w", name, err)
		}
		text, err := probe.Apply(string(content), own)
		if err != nil {
			return "", err
		}
		edit := worktree.Edit{Path: name, Content: []byte(text)}
		if info, err := fs.Stat(files, name); err == nil && info.Mode()&0o100 != 0 {
			edit.Mode = worktree.Executable
		}
		altered = append(altered, edit)
	}
	return c.Repo.CommitEdits(ctx, c.Head, altered, "Altered", worktree.Signature{})
}

// fate is what became of a mutant.
type fate int

const (
	notBuilt fate = iota
	noticed
	survived
)

// fateIn takes a run that never ended for one that noticed.
func (b *bench) fateIn(found outcomes) fate {
	for name, tests := range b.tests {
		if slices.ContainsFunc(tests, func(t report.Case) bool { return notices(found[name].StatusOf(t)) }) {
			return noticed
		}
	}
	if b.allPass(found) {
		return survived
	}
	return notBuilt
}

func notices(status proof.Status) bool { return status == proof.Fail || status == proof.TimedOut }

// tryMutants keeps to the allowance, unless the proof rests on missing names alone and no mutant has borne it out yet.
func (b *bench) tryMutants(ctx context.Context) error {
	all := b.listMutants()
	idle := slices.DeleteFunc(slices.Clone(b.provers), func(p verdict.Prover) bool { return !p.ByName })
	count := &proof.MutantCheck{}
	b.mutants = count
	var survivors []mutant
	runs, unnoticed := 0, 0
	// Some of the time is kept for the other tests and for coverage.
	kept := b.allowance() / 3
	for _, m := range all {
		atStake := len(idle) == len(b.provers) && len(b.unmoved) == 0 && !m.undoes && unnoticed < enoughMutants && runs < 2*enoughMutants
		isMarked := slices.ContainsFunc(survivors, func(s mutant) bool { return s.place() == m.place() || probe.Overlap(s.Edit, m.Edit) })
		if isMarked && !atStake {
			continue // One survivor says all there is to say of a line.
		}
		if !atStake && (b.InFull || runs >= maxMutants || runs > 0 && !b.fits(kept)) {
			count.Untried++
			continue
		}
		found, err := b.tryEdits(ctx, proof.OnHeadWithMutant, []proof.Edit{m.Edit})
		if err != nil {
			return err
		}
		runs++
		fate := b.fateIn(found)
		b.count(m, fate)
		if fate == survived && !isMarked {
			survivors = append(survivors, m)
		}
		if fate != notBuilt && !m.undoes {
			idle = slices.DeleteFunc(idle, func(p verdict.Prover) bool { return found.of(p) != proof.Pass })
			unnoticed++
		}
	}
	b.weighIdle(idle, unnoticed)
	b.noticeNothing = unnoticed > 0 && count.Noticed+count.Untried+len(b.unmoved) == 0
	survivors, err := b.tryOtherTests(ctx, survivors)
	for _, m := range slices.SortedFunc(slices.Values(survivors), inOrder) {
		shown := func(code string) string { return beginning(plaintext.OneLine(b.Redactor.String(code)), maxShownBytes) }
		count.Survivors = append(count.Survivors, proof.Survivor{File: m.File, Line: m.Line, Was: shown(m.Was), Now: shown(m.Text), Undoes: m.undoes})
	}
	b.noteMutants(len(all))
	return err
}

func (b *bench) count(m mutant, f fate) {
	switch f {
	case notBuilt:
		b.mutants.Unbuilt++
	case noticed:
		b.mutants.Noticed++
		b.noticedOn[m.place()] = !m.undoes || b.noticedOn[m.place()]
	}
}

// weighIdle unseats the provers that only miss a name on the base, and that noticed none of some mutants.
func (b *bench) weighIdle(idle []verdict.Prover, tried int) {
	// Where the new code has nothing that could be wrong, a test must at least have been seen to assert something of it. One that
	// uses only old names does that by compiling, as when a type or a macro is mended.
	isHollow := tried == 0 && b.hasDialect() && b.mutants.Unbuilt+b.mutants.Untried == 0 &&
		!slices.ContainsFunc(idle, func(p verdict.Prover) bool {
			return !b.change.UsesNewName(p.Test) || b.assertsSomething && !b.change.DropsNewNames(p.Test)
		})
	if tried >= enoughMutants || tried > 0 && b.mutants.Untried == 0 || isHollow {
		for _, p := range idle {
			b.doubts = append(b.doubts, doubt{p, verdict.OnlyNames})
		}
	} else if len(idle) == len(b.provers) {
		b.leaveOpenFor(idle, "Too few mutants could be built to show that %s asks for more than a name.")
	}
}

// tryOtherTests returns the survivors that the old tests do not notice either. They are tried in a few batches, as time
// allows. Neighbours go into different ones, since a condition that is never true hides the lines behind it.
func (b *bench) tryOtherTests(ctx context.Context, survivors []mutant) (left []mutant, _ error) {
	const maxBatches = 3
	if len(survivors) == 0 || b.InFull || !b.fits(b.plainRun()/2) || b.plainRun() > b.allowance() {
		return survivors, nil
	}
	n := min(len(survivors), maxBatches)
	for n > 1 && !b.fits(time.Duration(n)*b.plainRun()) {
		n--
	}
	batches := make([][]mutant, n)
	for i, m := range slices.SortedFunc(slices.Values(survivors), inOrder) {
		batches[i%n] = append(batches[i%n], m)
	}
	b.mutants.AllTests = true
	for i, batch := range batches {
		rest, err := b.tryBatch(ctx, batch)
		left = append(left, rest...)
		if err != nil {
			b.mutants.AllTests = false
			return append(left, slices.Concat(batches[i+1:]...)...), err
		}
	}
	return left, nil
}

func inOrder(a, b mutant) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) }

// tryBatch runs every test with some survivors at once. That shows which tests reach them, and most often that none does.
func (b *bench) tryBatch(ctx context.Context, survivors []mutant) ([]mutant, error) {
	var edits []proof.Edit
	for _, m := range survivors {
		edits = append(edits, m.Edit)
	}
	commit, err := b.commitAltered(ctx, edits)
	if err != nil {
		return survivors, err
	}
	wanted := map[string]policy.Command{}
	for _, check := range b.testChecks() {
		if command, _ := b.Policy.Command(check.Name); len(command.Requires.Secrets) == 0 {
			wanted[check.Name] = command
		}
	}
	s, err := b.runHere(ctx, plan{way: proof.OnHeadWithMutant, commit: commit, edits: edits}, b.withPrerequisites(wanted))
	if err != nil {
		return survivors, err
	}
	reaching, complete := b.newlyFailing(b.outcomesIn(s), wanted)
	b.mutants.AllTests = b.mutants.AllTests && (complete || len(reaching) > 0)
	if len(reaching) == 0 {
		return survivors, nil
	}
	if len(survivors) == 1 {
		b.count(survivors[0], noticed)
		return nil, nil
	}
	own := b.tests
	defer func() { b.tests = own }()
	b.tests = reaching
	clear(b.pace)
	var left []mutant
	for _, m := range survivors {
		if !b.fits(0) {
			b.mutants.Untried++
			continue
		}
		found, err := b.tryEdits(ctx, proof.OnHeadWithMutant, []proof.Edit{m.Edit})
		if err != nil {
			return left, err
		}
		fate := b.fateIn(found)
		b.count(m, fate)
		if fate == survived {
			left = append(left, m)
		}
	}
	return left, nil
}

// newlyFailing returns the tests of some checks that pass on the head and fail in a run. Complete is set if the rest passed.
func (b *bench) newlyFailing(found outcomes, checks map[string]policy.Command) (failing map[string][]report.Case, complete bool) {
	failing, complete = map[string][]report.Case{}, true
	for name := range checks {
		head, tests := b.head.outcome(name), []report.Case{{}}
		if head.Tests != nil {
			tests = head.Tests.Cases
		}
		for _, t := range tests {
			if status := found[name].StatusOf(t); head.StatusOf(t) == proof.Pass && status == proof.Fail {
				failing[name] = append(failing[name], t)
			} else if head.StatusOf(t) == proof.Pass && status != proof.Pass {
				complete = false
			}
		}
	}
	return failing, complete
}

func (b *bench) noteMutants(made int) {
	count := b.mutants
	if made == 0 {
		b.mutants = nil
		if b.hasDialect() {
			b.leaveOpen("No mutant could be made of the changed lines.")
		}
	}
	if n := len(count.Survivors); n > 0 && count.AllTests {
		b.leaveOpen("No test notices a mutant on %d of the changed lines.", n)
	} else if n > 0 {
		b.leaveOpen("The change's own tests miss a mutant on %d of the changed lines. The other tests were not tried on those.", n)
	}
	if count.Untried > 0 {
		b.leaveOpen("There was no time for %d of the %d mutants.", count.Untried, made)
	}
	if count.Unbuilt > 0 && count.Noticed+len(count.Survivors) == 0 {
		b.leaveOpen("None of the mutants that were tried could be built.")
	}
}

// advice tells the author where the tests fall short. A hunk that was undone says too little to be worth a round alone.
func advice(d verdict.Decision) string {
	var b strings.Builder
	for _, concern := range d.Concerns {
		if slices.Contains([]proof.ConcernKind{proof.DisarmedTest, proof.ReadsSource, proof.IdleTest}, concern.Kind) {
			fmt.Fprintf(&b, "%s\n", shortLine(concern.Text))
		}
	}
	if d.Mutants == nil || !slices.ContainsFunc(d.Mutants.Survivors, func(s proof.Survivor) bool { return !s.Undoes }) {
		return b.String()
	}
	b.WriteString("The tests that were tried still pass with each of these edits to your code:\n")
	for _, s := range d.Mutants.Survivors[:min(len(d.Mutants.Survivors), maxNamed)] {
		fmt.Fprintf(&b, "- %s: %s\n", s.Place(), s.Change())
	}
	writeRest(&b, len(d.Mutants.Survivors))
	return b.String()
}
