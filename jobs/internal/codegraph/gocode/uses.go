package gocode

import (
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
)

// A unit depends on the declarations that it names in other packages, and on the types that those lead to. Of such a
// type's methods it depends on all, if it embeds the type. Otherwise it depends on those whose names its code selects
// or an interface asks for.

// everything stands for all of a package's names, as a dot import uses them.
const everything = "."

// uses is the content of [index.Unit.Uses].
type uses struct {
	selected, implied names
	// taken has a line of names for each of the unit's Imports, and then for each of its Reached.
	taken []string
}

func (u *uses) pack() index.Packed {
	return index.Pack([]byte(strings.Join(append([]string{u.selected.String(), u.implied.String()}, u.taken...), "\n")))
}

// usesOf returns nil if the unit's record is damaged.
func usesOf(unit *index.Unit) *uses {
	text, err := unit.Uses.Unpack()
	lines := strings.Split(string(text), "\n")
	if err != nil || len(lines) != 2+len(unit.Imports)+len(unit.Reached) {
		return nil
	}
	set := func(line string) names {
		all := make(names, strings.Count(line, " "))
		for name := range strings.FieldsSeq(line) {
			all[name] = true
		}
		return all
	}
	return &uses{set(lines[0]), set(lines[1]), lines[2:]}
}

// sums gives the Sum and Promoted of the nth line's [index.Import], for a package that is up to date.
func (u *uses) sums(n int, p *pkg) (sum, promoted uint64) {
	api := p.unit
	sum = hash(p.path) + api.Sums[0] // the package's clause
	for name := range strings.FieldsSeq(u.taken[n]) {
		if name == everything {
			sum += api.API
			continue
		}
		name, embedded := strings.CutSuffix(name, methodsOf(""))
		i, found := slices.BinarySearch(api.Names, name)
		if !found {
			continue
		}
		sum += api.Sums[i]
		for i++; i < len(api.Names) && strings.HasPrefix(api.Names[i], methodsOf(name)); i++ {
			if method := api.Names[i][len(name):]; u.selected[method] || u.implied[method] {
				sum += api.Sums[i]
			}
			if embedded {
				promoted += api.Sums[i]
			}
		}
	}
	return sum, promoted
}

// apiOf brings a package up to date and returns the hash of its API, or zero if it cannot be imported.
func (u *updater) apiOf(p *pkg) uint64 {
	if p == nil || u.library(p) == nil || len(p.unit.Types) == 0 || len(p.unit.Sums) == 0 {
		return 0
	}
	return hash(p.path) + p.unit.API
}

// drift is how much of a unit is out of date because other packages have changed.
type drift int

const (
	none drift = iota
	// inPromotions concerns only the files whose types get methods from others.
	inPromotions
	anywhere
)

// drift compares what a unit used of other packages with how they are now.
func (u *updater) drift(p *pkg, unit *index.Unit, thorough bool) (worst drift) {
	var used *uses
	compare := func(n int, imported *index.Import, other *pkg) drift {
		api := u.apiOf(other)
		if api == imported.API {
			return none
		}
		if used == nil {
			used = usesOf(unit)
		}
		if api == 0 || imported.Missing || used == nil {
			return anywhere
		}
		if sum, promoted := used.sums(n, other); sum != imported.Sum {
			return anywhere
		} else if promoted != imported.Promoted {
			return inPromotions
		}
		imported.API = api // saved with that package's unit, which has just been made
		return none
	}
	improvable := false
	for n := 0; n < len(unit.Imports) && worst < anywhere; n++ {
		imported := &unit.Imports[n]
		if other := u.resolve(p, imported.Path); imported.Missing && other != nil && other.repo == nil && !thorough {
			improvable = true
		} else {
			worst = max(worst, compare(n, imported, other))
		}
	}
	// By now the imports have led to each of these.
	for n := 0; n < len(unit.Reached) && worst < anywhere; n++ {
		worst = max(worst, compare(len(unit.Imports)+n, &unit.Reached[n], u.byPath[unit.Reached[n].Path]))
	}
	u.Improvable = u.Improvable || improvable && worst == none
	return worst
}

// recordUses stores in the unit what [updater.drift] needs.
func (b *builder) recordUses() {
	reached := b.reach()
	used := &uses{selected: b.selected, implied: b.implied}
	record := func(path string, p *pkg, taken names) index.Import {
		used.taken = append(used.taken, taken.String())
		imported := index.Import{Path: path, API: b.apiOf(p)}
		imported.Missing = imported.API == 0
		if !imported.Missing {
			imported.Sum, imported.Promoted = used.sums(len(used.taken)-1, p)
		}
		return imported
	}
	for _, path := range slices.Sorted(maps.Keys(b.names)) {
		b.unit.Imports = append(b.unit.Imports, record(path, b.resolve(b.pkg, path), b.names[path]))
	}
	for _, path := range slices.Sorted(maps.Keys(reached)) {
		b.unit.Reached = append(b.unit.Reached, record(path, b.byPath[path], reached[path]))
	}
	b.unit.Uses = used.pack()
	b.unit.Implied = b.functions.of(b.implied)
}

// lead is what a declaration mentions: types, and the methods of interfaces.
type lead struct {
	types   []*types.TypeName
	methods []string
}

// reach returns the types that the unit's imported names lead to, by the paths of their packages. It adds the methods
// of the interfaces on the way to those that are implied.
func (b *builder) reach() map[string]names {
	w := walk{builder: b, seen: map[types.Object]bool{}, reached: map[string]names{}}
	for _, path := range slices.Sorted(maps.Keys(b.names)) {
		other := b.resolve(b.pkg, path)
		if b.apiOf(other) == 0 {
			continue
		}
		loaded := b.load(other)
		if loaded == nil {
			b.names[path][everything] = true
			continue
		}
		taken := slices.Collect(maps.Keys(b.names[path]))
		if b.names[path][everything] {
			taken = loaded.Scope().Names()
		}
		for _, name := range taken {
			if object := loaded.Scope().Lookup(name); object != nil {
				w.visit(object)
			}
		}
	}
	// A method can lead to an interface that asks for one which has been passed over.
	for before := 0; before < len(w.seen); {
		before = len(w.seen)
		for i := 0; i < len(w.defined); i++ {
			for method := range w.defined[i].Methods() {
				if b.selected[member(method.Name())] || b.implied[member(method.Name())] {
					w.visit(method)
				}
			}
		}
	}
	return w.reached
}

type walk struct {
	*builder
	seen    map[types.Object]bool
	defined []*types.Named
	reached map[string]names
}

func (w *walk) visit(object types.Object) {
	if w.seen[object] {
		return
	}
	w.seen[object] = true
	if named := definedBy(object); named != nil {
		name, path := object.Name(), object.Pkg().Path()
		if w.embedded[named.Obj()] {
			name = methodsOf(name)
		}
		if w.reached[path] == nil {
			w.reached[path] = names{}
		}
		w.reached[path][name] = true
		w.defined = append(w.defined, named)
	}
	l, known := w.leads[object]
	if !known {
		d := describe(object)
		l = lead{d.mentions, d.asks}
		w.leads[object] = l
	}
	for _, method := range l.methods {
		w.implied.addMember(method)
	}
	for _, next := range l.types {
		w.visit(next)
	}
}

// noteEmbedded finds the types whose methods a package's own types have too.
func (b *builder) noteEmbedded(checked *types.Package) {
	var note func(types.Type)
	note = func(t types.Type) {
		fields, ok := t.Underlying().(*types.Struct)
		if !ok {
			return
		}
		for field := range fields.Fields() {
			if named, ok := pointee(field.Type()).(*types.Named); ok && field.Embedded() && !b.embedded[named.Obj()] {
				b.embedded[named.Obj()] = true
				note(named)
			}
		}
	}
	for _, name := range checked.Scope().Names() {
		if named := definedBy(checked.Scope().Lookup(name)); named != nil {
			note(named)
		}
	}
}
