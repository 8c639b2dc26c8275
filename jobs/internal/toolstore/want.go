package toolstore

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/stockservice"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/jobs/version"
)

// Want is a toolchain that a workspace needs.
type Want struct {
	policy.Toolchain
	// Programs are those of it that a command starts, which an installation must therefore have.
	Programs []string
	// Recorded is what a proof that is replayed had.
	Recorded *proof.Fetched

	of        *ecosystem.Toolchain
	isService bool
	// wasSubstitute is set if the proof that is replayed had another version than the pin.
	wasSubstitute bool
}

// allowed is the empty range for a pin that is no version, such as "nightly".
func (w Want) allowed() version.Range {
	r, _ := version.ParseRange(w.Version)
	return r
}

// Wants lists what some policies pin, and what their commands and services start, each after those that it runs on. The
// first pin of each counts. A proof's toolchains, if given, come before any.
func Wants(policies []*policy.Policy, recorded []proof.Toolchain) []Want {
	wanted := wantList{}
	order := slices.Clone(known.Toolchains)
	for _, p := range policies {
		for _, pin := range p.Toolchains {
			wanted.add(named(pin.Name), pin.Version, pin.From)
		}
		for _, s := range p.Services {
			if t := stockservice.ToolchainOf(s); t != nil {
				w := wanted.add(t, s.Version, cmp.Or(s.From, p.File, "the service "+s.Name))
				w.Programs = t.Programs
				w.isService = true
				order = append(order, t)
			}
			wanted.addCall(s.Run)
		}
		for _, c := range slices.Concat(p.Setup, p.Commands) {
			wanted.addCall(c.Run)
		}
	}
	var wants []Want
	for _, t := range order {
		if w := wanted[t]; w != nil {
			delete(wanted, t)
			w.follow(recorded)
			wants = append(wants, *w)
		}
	}
	return wants
}

func (w *Want) follow(recorded []proof.Toolchain) {
	for _, t := range recorded {
		had := w.of.VersionIn(t.Version)
		if t.Name == w.Name && had != "" {
			w.Version = had
			w.From = "The proof"
			w.Recorded = t.Fetched
			w.wasSubstitute = t.Substitute != ""
		}
	}
}

func named(name string) *ecosystem.Toolchain {
	for _, t := range known.Toolchains {
		if t.IsCalled(name) {
			return t
		}
	}
	return nil
}

type wantList map[*ecosystem.Toolchain]*Want

func (l wantList) add(t *ecosystem.Toolchain, pinned, from string) *Want {
	if t == nil {
		return &Want{}
	}
	if l[t] == nil {
		l[t] = &Want{of: t, Toolchain: policy.Toolchain{Name: t.Name}}
		for _, name := range t.Needs {
			l.add(named(name), "", "")
		}
	}
	w := l[t]
	if w.Version == "" && pinned != "" {
		w.Version = pinned
		w.From = cmp.Or(from, "The policy")
	}
	return w
}

// inScript finds the words with which a script's commands begin.
var inScript = regexp.MustCompile(`(?m)(?:^|[;&|(]|\b(?:then|else|do|exec)\s)\s*(?:\w+=\S*\s+)*([\w./-]+)(?:[ \t]|$)`)

func (l wantList) addCall(args []string) {
	if len(args) == 0 {
		return
	}
	if w := l.addProgram(args[0]); known.ToolchainOf(args[0]) != nil && !slices.Contains(w.Programs, args[0]) {
		w.Programs = append(w.Programs, args[0])
	}
	if !strings.HasSuffix(args[0], "sh") {
		return
	}
	for _, arg := range args[1:] {
		for _, found := range inScript.FindAllStringSubmatch(arg, -1) {
			l.addProgram(found[1])
		}
	}
}

// addProgram also takes one that is in no toolchain but runs on one, as pytest does.
func (l wantList) addProgram(program string) *Want {
	name := path.Base(program)
	return l.add(cmp.Or(known.ToolchainOf(name), known.ToolchainOf(known.Programs[name])), "", "")
}
