package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Queries are the things that can be asked about a symbol.
var Queries = []string{"definitions", "references", "callers", "callees", "path", "tests"}

// Question is a query about a symbol.
type Question struct {
	Query  string `json:"query"`
	Symbol string `json:"symbol" jsonschema:"Name, Type.Name, package.Type.Name, file:Name or file:line."`
	To     string `json:"to,omitempty" jsonschema:"For path: the symbol to reach."`
	Offset int    `json:"offset,omitempty" jsonschema:"How many lines of a long answer to skip."`
}

// Check says what is wrong with a question, and how to ask it.
func (q Question) Check() error {
	switch {
	case !slices.Contains(Queries, q.Query):
		return errors.New("query must be one of " + strings.Join(Queries, ", "))
	case strings.TrimSpace(q.Symbol) == "":
		return errors.New("symbol is empty: give a name such as Total, Cart.Total or cart.go:12")
	case q.Query == "path" && strings.TrimSpace(q.To) == "":
		return errors.New("a path needs both ends: give the caller as symbol, and the symbol that it may reach as to")
	case len(q.Symbol) > 1000 || len(q.To) > 1000:
		return errors.New("a symbol can have at most 1,000 characters")
	case q.Offset < 0:
		return errors.New("offset cannot be negative")
	}
	return nil
}

// Answer is a list of places, with headings.
type Answer struct {
	Rows []Row
	// NeedsTypes is set if Go packages that were missing could make it better.
	NeedsTypes bool
}

// Row is a line of an answer. A heading has no Path.
type Row struct {
	Path string
	Line int
	Text string
	// Through names the interface's method by which a call may get there.
	Through string
	ByName  bool
}

// Ask answers a question that has passed its Check.
func (g *Graph) Ask(q Question) Answer {
	var a Answer
	nodes := g.findOrSay(&a, q.Symbol)
	if q.Query == "path" {
		if ends := g.findOrSay(&a, q.To); len(nodes) > 0 && len(ends) > 0 {
			a.path(q, nodes, ends)
		}
		return a
	}
	if len(nodes) > 1 && q.Query != "definitions" {
		a.say("%d symbols have that name. For one alone, ask by its full name.", len(nodes))
	}
	for _, n := range nodes {
		switch q.Query {
		case "definitions":
			a.definitions(n)
		case "references":
			a.section("References to", n, a.uses(n, false))
		case "callers":
			a.callers(n)
		case "callees":
			a.section("Calls made by", n, a.callees(n))
		case "tests":
			a.section("Tests that reach", n, a.tests(n))
		}
	}
	return a
}

func (g *Graph) findOrSay(a *Answer, text string) []*node {
	nodes := g.find(text)
	if len(nodes) == 0 {
		a.NeedsTypes = true
		a.say("No symbol %q was found in %d indexed files.", text, len(g.files))
		if names := g.similar(text); len(names) > 0 {
			a.say("Similar names: %s", strings.Join(names, ", "))
		}
	}
	return nodes
}

func (a *Answer) say(format string, args ...any) {
	a.Rows = append(a.Rows, Row{Text: fmt.Sprintf(format, args...)})
}

func (a *Answer) section(title string, n *node, rows []Row) {
	where := "not defined here"
	if at := cmp.Or(n.declared, n); len(at.defs) > 0 {
		where = fmt.Sprintf("%s at %s:%d", at.kind, at.defs[0].file.Path, at.defs[0].line)
	}
	a.say("%s %s (%s): %d", title, n.fullName(), where, len(rows))
	a.Rows = append(a.Rows, rows...)
}

func (a *Answer) definitions(n *node) {
	if n.declared != nil {
		a.say("%s is embedded from %s.", n.fullName(), n.declared.place())
	} else if len(n.defs) == 0 {
		a.say("%s is used here, but not defined in this job's repositories.", n.fullName())
	}
	for _, d := range n.defs {
		a.Rows = append(a.Rows, Row{Path: d.file.Path, Line: d.line, Text: fmt.Sprintf("%s %s, to line %d", n.kind, n.fullName(), d.end)})
	}
	var rows []Row
	for _, other := range n.standsFor {
		for _, d := range other.defs {
			rows = append(rows, Row{Path: d.file.Path, Line: d.line, Text: other.fullName()})
		}
	}
	if len(rows) > 0 {
		a.section("Implementations of", n, sorted(rows))
	}
}

// row describes a use. If via is set, the use is of that stand-in.
func (a *Answer) row(e *edge, text string, via *node) Row {
	row := Row{Path: e.file.Path, Line: int(e.line), Text: text, ByName: e.byName}
	if via != nil && !via.ambiguous {
		row.Through = via.String()
	}
	a.NeedsTypes = a.NeedsTypes || e.byName && e.from.family == Go
	return row
}

func (a *Answer) uses(n *node, onlyCalls bool) []Row {
	var rows []Row
	add := func(edges []*edge, via *node) {
		for _, e := range edges {
			if e.call || !onlyCalls && n.kind != Constructor {
				rows = append(rows, a.row(e, "in "+e.from.String(), via))
			}
		}
	}
	add(n.in, nil)
	for _, standIn := range n.allStandIns() {
		add(standIn.in, standIn)
	}
	return sorted(rows)
}

func (a *Answer) callers(n *node) {
	calls := a.uses(n, true)
	a.section("Callers of", n, calls)
	// A function that is passed as a value has callers that no line names.
	if others := len(a.uses(n, false)) - len(calls); others > 0 && (n.family == Go || len(calls) == 0) {
		a.say("Uses of it that are not calls: %d. Ask for its references.", others)
	}
}

func (a *Answer) callees(n *node) []Row {
	var rows []Row
	for _, e := range n.out {
		if e.call {
			rows = append(rows, a.row(e, "calls "+e.to.describe(), nil))
		}
	}
	return sorted(rows)
}

// describe says where a callee is, or what it may be.
func (n *node) describe() string {
	const most = 3
	var places []string
	for _, other := range n.standsFor {
		places = append(places, other.place())
	}
	slices.Sort(places)
	if len(places) > most {
		places = append(places[:most], fmt.Sprintf("%d more", len(places)-most))
	}
	switch {
	case n.ambiguous:
		return strings.Join(places, " or ")
	case len(places) > 0:
		return n.place() + ", implemented by " + strings.Join(places, ", ")
	}
	return n.place()
}

func (n *node) place() string {
	defs := cmp.Or(n.declared, n).defs
	if len(defs) == 0 {
		return n.fullName()
	}
	return fmt.Sprintf("%s (%s:%d)", n, defs[0].file.Path, defs[0].line)
}

// sorted puts what is certain first, and says each thing once.
func sorted(rows []Row) []Row {
	doubt := func(r Row) int { return 2*bit(r.ByName) + bit(r.Through != "") }
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(doubt(a)-doubt(b), cmp.Compare(a.Path, b.Path), a.Line-b.Line, cmp.Compare(a.Text, b.Text), cmp.Compare(a.Through, b.Through))
	})
	return slices.Compact(rows)
}
