package toolstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/version"
	"github.com/errand-bot/errand/sandbox/egress"
)

// maxAttempts bounds the releases that are tried of one supplier, and then those that are tried as a substitute. A
// mirror may list more than it serves.
const maxAttempts = 3

// Provide chooses a version of each want for the sandboxes of a place, and fetches those that it must. It fails only
// if the context ends or the place cannot be visited: what cannot be had is in the kit's disclosures. It tells say of
// each download, and of all that went wrong.
func (s *Store) Provide(ctx context.Context, place Place, wants []Want, say func(format string, args ...any)) (*Kit, error) {
	cannot := ""
	if !s.config.Fetch {
		cannot = "the operator has turned fetching off"
	} else if place.Unconfined {
		cannot = "nothing is fetched for unconfined commands"
	}
	if cannot != "" {
		wants = slices.DeleteFunc(slices.Clone(wants), func(w Want) bool { return !w.looksFurther() })
	}
	surveys, err := s.survey(ctx, place, wants)
	if err != nil {
		return nil, fmt.Errorf("look at the sandbox's toolchains: %w", err)
	}
	kit := &Kit{}
	for i, w := range wants {
		c := chooser{store: s, want: w, survey: surveys[i], say: say, cannot: cannot}
		chosen := c.choose(ctx)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if chosen.entry != nil {
			s.use(chosen.entry)
		}
		kit.choices = append(kit.choices, chosen)
	}
	return kit, nil
}

// option is a version that can be had: installed, in the store, or from a supplier. The zero value is none.
type option struct {
	installation
	entry    *entry
	supplier ecosystem.Supplier
}

// choice is what came of a want.
type choice struct {
	option
	want Want
	// shortfall says why the option is not what was wanted, if it is not.
	shortfall string
	// tried is set if fetching was allowed.
	tried bool
}

// chooser finds the version for one want.
type chooser struct {
	store *Store
	want  Want
	survey
	say func(format string, args ...any)
	// cannot says why nothing may be fetched, if so, and trouble what has gone wrong first.
	cannot, trouble string
}

func (c *chooser) choose(ctx context.Context) choice {
	w := c.want
	chosen := func(o option, shortfall string) choice {
		return choice{option: o, want: w, shortfall: shortfall, tried: c.cannot == ""}
	}
	if w.Recorded != nil && c.cannot == "" {
		if o, ok := c.fetchRecorded(ctx); ok {
			return chosen(o, "")
		}
	}
	at := c.atHand()
	if o, ok := c.bestAtHand(at); ok {
		return chosen(o, "")
	}
	failure := fmt.Sprint(w.Name, w.Version, c.platform)
	shortfall, failedLately := c.store.failures.recall(failure)
	if failedLately || c.cannot != "" {
		return chosen(c.nearest(ctx, at), cmp.Or(c.cannot, shortfall))
	}
	var others []option
	for _, supplier := range c.store.suppliers(w.of) {
		fitting, rest := c.offers(ctx, supplier)
		if o, ok := c.fetchFirst(ctx, fitting); ok {
			return chosen(o, "")
		}
		others = append(others, rest...)
	}
	shortfall = cmp.Or(c.trouble, "no such release is on offer")
	o := c.nearest(ctx, append(at, others...))
	if ctx.Err() == nil {
		c.store.failures.remember(failure, shortfall)
	}
	return chosen(o, shortfall)
}

// atHand lists the versions that cost no download, the machine's first.
func (c *chooser) atHand() (all []option) {
	for i, one := range c.installed {
		// What is behind a shim is used directly, so that a file in the checkout cannot send it to a version that is missing.
		twin := slices.IndexFunc(c.installed, func(other installation) bool { return other.bin != "" && other.version == one.version })
		if i == 0 && one.shim && twin >= 0 {
			one = c.installed[twin]
		}
		all = append(all, option{installation: one})
	}
	if c.cannot == "" {
		for _, e := range c.store.entries(c.want.Name, c.platform) {
			all = append(all, option{installation: installation{version: e.Release}, entry: e})
		}
	}
	return all
}

func (c *chooser) fits(o option) bool {
	lacks := func(program string) bool { return o.programs != nil && !slices.Contains(o.programs, program) }
	return c.want.allowed().Allows(o.version) && !slices.ContainsFunc(c.want.Programs, lacks)
}

// bestAtHand prefers the PATH's own, then the machine's others, then the store's.
func (c *chooser) bestAtHand(all []option) (best option, ok bool) {
	if len(c.installed) > 0 && c.installed[0].bin == "" && c.fits(all[0]) {
		return all[0], true
	}
	for _, some := range [][]option{all[:len(c.installed)], all[len(c.installed):]} {
		if fitting := slices.DeleteFunc(slices.Clone(some), func(o option) bool { return !c.fits(o) }); len(fitting) > 0 {
			return slices.MinFunc(fitting, c.byUsual), true
		}
	}
	return option{}, false
}

// byUsual orders the versions in a range. One near the machine's own is likelier to work than the newest of all.
func (c *chooser) byUsual(a, b option) int {
	near := c.want.of.Usual
	if near == "" && len(c.installed) > 0 && !c.want.allowed().IsOpen() {
		near = c.installed[0].version
	}
	return version.Compare(a.version, b.version, near)
}

// offers parts a supplier's releases into those that fit, best first, and the rest.
func (c *chooser) offers(ctx context.Context, supplier ecosystem.Supplier) (fitting, rest []option) {
	releases, err := c.store.releases(ctx, supplier, c.want.Version, c.platform)
	if err != nil {
		c.fail(ctx, "list the releases of "+c.want.Name, err)
	}
	for _, release := range releases {
		if o := (option{installation: installation{version: release}, supplier: supplier}); c.fits(o) {
			fitting = append(fitting, o)
		} else {
			rest = append(rest, o)
		}
	}
	slices.SortFunc(fitting, c.byUsual)
	return fitting, rest
}

// fetchFirst returns the first option that is at hand or can be fetched.
func (c *chooser) fetchFirst(ctx context.Context, options []option) (option, bool) {
	for i, o := range options {
		if o.supplier == nil {
			return o, true
		}
		if i >= maxAttempts || ctx.Err() != nil {
			continue
		}
		c.say("Fetching %s %s.", c.want.Name, o.version)
		var err error
		if o.entry, err = c.store.fetch(ctx, c.want.of, o.supplier, o.version, nil, c.platform); err == nil {
			return o, true
		}
		c.fail(ctx, "fetch "+c.want.Name+" "+o.version, err)
	}
	return option{}, false
}

// nearest returns the substitute. Within a series, one that is at hand is as good as any.
func (c *chooser) nearest(ctx context.Context, options []option) option {
	pin := version.Find(c.want.Version)
	cost := func(o option) int {
		if o.supplier != nil {
			return 1
		}
		return 0
	}
	// A pin with no number, such as "nightly", leaves the machine's own in place.
	if pin != "" {
		slices.SortStableFunc(options, func(a, b option) int {
			return cmp.Or(slices.Compare(version.Distance(a.version, pin), version.Distance(b.version, pin)),
				cost(a)-cost(b), version.Compare(a.version, b.version, pin))
		})
	} else {
		slices.SortStableFunc(options[len(c.installed):], func(a, b option) int { return cmp.Or(cost(a)-cost(b), c.byUsual(a, b)) })
	}
	o, _ := c.fetchFirst(ctx, options)
	return o
}

// fetchRecorded gets the very packages of a proof.
func (c *chooser) fetchRecorded(ctx context.Context) (option, bool) {
	recorded := c.want.Recorded
	for _, supplier := range c.store.suppliers(c.want.of) {
		if supplier.Name() != recorded.Supplier || recorded.Arch != c.arch || !version.IsRelease(recorded.Release) {
			continue
		}
		c.say("Fetching %s %s, as the proof records it.", c.want.Name, recorded.Release)
		e, err := c.store.fetch(ctx, c.want.of, supplier, recorded.Release, recorded.Packages, c.platform)
		if err == nil {
			return option{installation: installation{version: e.Release}, entry: e}, true
		}
		c.fail(ctx, "fetch "+c.want.Name+" "+recorded.Release, err)
	}
	return option{}, false
}

// fail logs a cause, and keeps a few words of it that are fit to publish: the rest can name the operator's network.
func (c *chooser) fail(ctx context.Context, operation string, err error) {
	if ctx.Err() != nil {
		return
	}
	c.say("Could not %s: %v", operation, err)
	trouble := "it could not be fetched, and the job's log says why"
	switch {
	case errors.Is(err, errPlatform):
		trouble = errPlatform.Error()
	case errors.Is(err, egress.ErrNotInstalled):
		trouble = strings.TrimSpace(err.Error())
	}
	c.trouble = cmp.Or(c.trouble, trouble)
}
