package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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

// A control is a run whose result is known beforehand, if the proving tests are what they seem. One that cannot be made
// or does not build shows nothing, and the verdict stands.

// maxNamedInNote bounds the tests or files that one sentence names.
const maxNamedInNote = 3

// doubt is what a trial showed of a prover.
type doubt struct {
	verdict.Prover
	verdict.Doubt
}

func (b *bench) leaveOpen(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(b.leftOpen, note) {
		b.leftOpen = append(b.leftOpen, note)
	}
}

// leaveOpenFor notes something of some provers, whose names take the place of the format's first verb.
func (b *bench) leaveOpenFor(provers []verdict.Prover, format string) {
	var names []string
	for _, p := range provers {
		if name := cmp.Or(p.Test.Declared, p.Test.Name, p.Check.Name); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		b.leaveOpen(format, shortLine(plaintext.Some(names, maxNamedInNote)))
	}
}

func (b *bench) proversWith(found outcomes, statuses ...proof.Status) []verdict.Prover {
	return slices.DeleteFunc(slices.Clone(b.provers), func(p verdict.Prover) bool { return !slices.Contains(statuses, found.of(p)) })
}

func (b *bench) unseat(provers []verdict.Prover, why verdict.Doubt) {
	for _, p := range provers {
		b.doubts = append(b.doubts, doubt{p, why})
	}
	b.dropProvers(provers)
}

func (b *bench) dropProvers(provers []verdict.Prover) {
	b.drop(func(check string, t report.Case) bool {
		return slices.ContainsFunc(provers, func(p verdict.Prover) bool { return p.Check.Name == check && p.Test == t })
	})
}

// headWithComments returns the edits that put the lines which the change removed back into the head, as comments.
func (c *checker) headWithComments() (edits []worktree.Edit) {
	for _, p := range c.change.Code() {
		var quotations []probe.Quotation
		for _, h := range p.Hunks {
			lines := h.Removed
			if len(lines) == 0 && h.NewStart > 1 {
				lines = []string{"New lines follow."} // A test may hold them against their neighbours.
			}
			quotations = append(quotations, probe.Quotation{Before: h.NewStart, Lines: lines})
		}
		// A file that only gained lines must differ too.
		quotations = append(quotations, probe.Quotation{Before: len(p.Text) + 2, Lines: []string{"The end."}})
		edits = append(edits, worktree.Edit{Path: p.Path, Content: []byte(probe.Commented(p.Text, p.Language, quotations)), Mode: p.Mode})
	}
	return edits
}

// baseCodeWithComments returns the edits that take the change out of the head's code, and leave its lines as comments.
func (c *checker) baseCodeWithComments() ([]worktree.Edit, error) {
	code, dependencies := c.change.Code(), c.change.Files(change.Dependencies)
	edits := slices.DeleteFunc(c.change.HeadWithBaseCode(), func(e worktree.Edit) bool { return slices.Contains(dependencies, e.Path) })
	for i, e := range edits {
		k := slices.IndexFunc(code, func(p change.Program) bool { return p.Path == e.Path })
		if k < 0 {
			continue
		}
		content := e.Content
		if e.ID != "" {
			var err error
			if content, err = c.Repo.Blob(e.ID); err != nil {
				return nil, err
			}
		}
		var quotations []probe.Quotation
		for _, h := range code[k].Hunks {
			quotations = append(quotations, probe.Quotation{Before: h.OldStart, Lines: h.Added})
		}
		if text := probe.Commented(string(content), code[k].Language, quotations); text != string(content) {
			edits[i] = worktree.Edit{Path: e.Path, Content: []byte(text), Mode: code[k].Mode}
		}
	}
	return edits, nil
}

func (b *bench) tryWay(ctx context.Context, way proof.Way) (outcomes, error) {
	commit, err := b.commit(ctx, way)
	if err != nil {
		return nil, err
	}
	return b.try(ctx, plan{way: way, commit: commit})
}

// tryComments sees that comments make no test fail. That also shows which tests can be run here at all.
func (b *bench) tryComments(ctx context.Context) error {
	commented, err := b.tryWay(ctx, proof.OnHeadWithComments)
	if err != nil || b.allPass(commented) {
		return err
	}
	plain, err := b.tryWay(ctx, proof.OnHead)
	if err != nil {
		return err
	}
	if len(b.proversWith(plain, proof.Pass)) == 0 && !b.inFull && b.plainRun() <= b.allowance() {
		b.inFull = true
		clear(b.pace)
		return b.tryComments(ctx)
	}
	before := slices.Clone(b.provers)
	b.drop(func(check string, t report.Case) bool { return plain[check].StatusOf(t) != proof.Pass })
	b.leaveOpenFor(slices.DeleteFunc(before, func(p verdict.Prover) bool { return plain.of(p) == proof.Pass }),
		"No control or mutant was tried with %s, which did not pass when run again in one sandbox.")
	b.leaveOpenFor(b.proversWith(commented, proof.NoBuild, proof.NotRun, proof.TimedOut, proof.Unreadable, proof.Incomplete),
		"No run showed that %s does not care about comments: that control did not build, or did not end.")
	// Where there is only an exit code, it may be a linter that minds the comments.
	minding := slices.DeleteFunc(b.proversWith(commented, proof.Fail), func(p verdict.Prover) bool { return p.Test.ID() == "" })
	if len(minding) > 0 {
		again, err := b.tryWay(ctx, proof.OnHeadWithComments)
		if err != nil {
			return err
		}
		b.unseat(slices.DeleteFunc(minding, func(p verdict.Prover) bool { return again.of(p) != proof.Fail }), verdict.ReadsSource)
	}
	b.leaveOpenFor(b.proversWith(commented, proof.Fail), "No mutant was tried with %s, which failed once when only comments had changed.")
	b.drop(func(check string, t report.Case) bool { return commented[check].StatusOf(t) == proof.Fail })
	return nil
}

// tryBaseCode sees that the change's lines do not satisfy a test as comments. A prover that passes here either reads
// them, or runs what set-up built before the files were replaced. [bench.settleUnmoved] tells which.
func (b *bench) tryBaseCode(ctx context.Context) error {
	found, err := b.tryWay(ctx, proof.OnBaseCodeWithComments)
	b.unmoved = b.proversWith(found, proof.Pass)
	b.dropProvers(b.unmoved)
	return err
}

// settleUnmoved runs that control again, with a set-up of its own.
func (b *bench) settleUnmoved(ctx context.Context) error {
	const unseen = "No mutant was tried with %s, which does not see an edit to the code until set-up has run again."
	if len(b.unmoved) == 0 {
		return nil
	}
	if len(b.change.Files(change.Dependencies)) > 0 {
		b.leaveOpenFor(b.unmoved, "No mutant was tried with %s, which may need only the change to the dependencies.")
		return nil
	}
	tests, wanted := map[string][]report.Case{}, map[string]policy.Command{}
	for _, p := range b.unmoved {
		tests[p.Check.Name] = append(tests[p.Check.Name], p.Test)
	}
	for name := range tests {
		wanted[name], _ = b.Policy.Command(name)
		if !b.inFull {
			wanted[name], _ = b.narrowed(wanted[name], tests[name])
		}
	}
	way := proof.OnBaseCodeWithComments
	s, err := b.run(ctx, plan{way: way, commit: b.commits[way], commands: b.withPrerequisites(wanted)})
	if err != nil {
		return err
	}
	found := b.outcomesIn(s)
	passes := func(p verdict.Prover) bool { return found.of(p) == proof.Pass }
	b.unseat(slices.DeleteFunc(slices.Clone(b.unmoved), func(p verdict.Prover) bool { return !passes(p) }), verdict.ReadsSource)
	b.leaveOpenFor(slices.DeleteFunc(b.unmoved, passes), unseen)
	return nil
}

// trySpoilt sees that each prover fails once its assertions expect what cannot be so.
func (b *bench) trySpoilt(ctx context.Context) error {
	var edits []proof.Edit
	var spoilt, unspoilt []verdict.Prover
	sure, files := map[verdict.Prover]bool{}, map[string]*probe.File{}
	for _, p := range b.provers {
		var own []proof.Edit
		sure[p] = true
		for _, passage := range b.change.Locate(p.Test) {
			if files[passage.Path] == nil {
				files[passage.Path] = probe.Read(passage.Path, passage.Text, passage.Language, known.DialectOf(passage.Path))
			}
			more, reached := files[passage.Path].Spoil(passage.First, passage.Last)
			own = append(own, more...)
			sure[p] = sure[p] && reached
		}
		if len(own) == 0 || len(edits)+len(own) > maxSpoiltAssertions {
			unspoilt = append(unspoilt, p)
			continue
		}
		spoilt = append(spoilt, p)
		edits = append(edits, slices.DeleteFunc(own, func(e proof.Edit) bool { return slices.Contains(edits, e) })...)
	}
	if b.hasDialect() { // Otherwise one sentence says that of the language.
		b.leaveOpenFor(unspoilt, "No run showed that %s fails when what it expects is spoilt: no assertion of a known form was found in it.")
	}
	if len(edits) == 0 {
		return nil
	}
	found, err := b.tryEdits(ctx, proof.OnHeadWithSpoiltTests, edits)
	if err != nil {
		return err
	}
	var disarmed, unmoved, unclear []verdict.Prover
	for _, p := range spoilt {
		switch {
		case found[p.Check.Name].FailsIn(p.Test):
			b.assertsSomething = true
		case found.of(p) == proof.Pass && sure[p]:
			disarmed = append(disarmed, p)
		case found.of(p) == proof.Pass:
			unmoved = append(unmoved, p)
		default:
			unclear = append(unclear, p)
		}
	}
	// One such test may rightly keep its assertions for other cases. If all do, nothing is seen to check the change.
	if len(unmoved) > 0 && len(unmoved)+len(disarmed) == len(b.provers) {
		b.assertNothing = unmoved
	} else {
		unclear = append(unclear, unmoved...)
	}
	b.leaveOpenFor(unclear, "No run showed that %s fails when what it expects is spoilt: that control did not build, or may not have reached an assertion.")
	b.unseat(disarmed, verdict.Disarmed)
	return nil
}

// maxSpoiltAssertions bounds what one run adds to a proof.
const maxSpoiltAssertions = 300

func (b *bench) tryEdits(ctx context.Context, way proof.Way, edits []proof.Edit) (outcomes, error) {
	commit, err := b.commitAltered(ctx, edits)
	if err != nil {
		return nil, err
	}
	return b.try(ctx, plan{way: way, commit: commit, edits: edits})
}

// weighBench gives the verdict once more, with all that the trials have shown.
func (c *checker) weighBench(ctx context.Context, d verdict.Decision) (verdict.Decision, error) {
	if c.bench != nil && c.bench.flaky < d.Flaky() {
		c.bench = nil // A test that fails by chance would have seemed to notice its mutants.
	}
	if c.wantsBench(d) {
		if err := c.openBench(ctx, d); err != nil {
			return d, err
		}
	}
	b := c.bench
	if d.Verdict == proof.Proven && c.ProbeLimit <= 0 {
		c.note("No control or mutant was tried, since limits.revert_time is 0.")
	}
	if b == nil || !d.Ready {
		return d, nil
	}
	if d.Verdict == proof.Proven {
		if err := b.settleUnmoved(ctx); err != nil {
			return d, err
		}
		for _, found := range b.doubts {
			found.Check.Doubt(found.Test, found.Doubt)
		}
		d = c.decide()
		d.Mutants = b.mutants
		d.Concerns = append(d.Concerns, b.concerns(d)...)
	}
	d.UncoveredLines = b.uncovered
	c.notes = append(c.notes, b.leftOpen...)
	return d, nil
}

// concerns names a proof whose tests were all seen to pass with their assertions spoilt, though that may be for not reaching
// them. It also names one whose tests only call something new: those notice a mutant that crashes, and no wrong result.
func (b *bench) concerns(d verdict.Decision) []proof.Concern {
	about := func(p verdict.Prover, kind proof.ConcernKind, text string) []proof.Concern {
		path, line := b.change.Place(p.Test)
		return []proof.Concern{{Kind: kind, Path: path, Line: line, Text: p.Test.ID() + text}}
	}
	judges := func(p verdict.Prover) bool { return !p.ByName || !b.change.JudgesNothing(p.Test) }
	switch {
	case d.Verdict != proof.Proven:
	case len(b.assertNothing) > 0:
		return about(b.assertNothing[0], proof.DisarmedTest, " still passes when what it expects is spoilt, so on the head it stops short of its assertions.")
	case len(b.provers) == 0:
	case !slices.ContainsFunc(b.provers, judges):
		return about(b.provers[0], proof.IdleTest, " fails on the base only for a missing name, and asserts nothing that a wrong result would not meet.")
	case b.noticeNothing && !slices.ContainsFunc(b.provers, func(p verdict.Prover) bool { return !b.change.UsesNewName(p.Test) }):
		return about(b.provers[0], proof.IdleTest, " uses a name that the base lacks, and noticed no mutant of the changed lines, so it may need only that name.")
	}
	return nil
}
