package graph

import (
	"fmt"
	"slices"
	"strings"
)

// step is how a search came to a node: the node has a use that leads to next, which is nearer to the goal.
type step struct {
	use  *edge
	via  *node // the stand-in for next that the use names, if it does not name next itself
	next *node
}

// search holds all that can reach some goals.
type search struct {
	// order has those with a certain route first, and within each group the nearest first.
	order []*node
	steps map[*node]step
}

// reaching searches backwards from the goals: first along certain uses alone, and then along every kind.
func reaching(goals []*node) search {
	s := search{order: slices.Clone(goals), steps: map[*node]step{}}
	for _, goal := range goals {
		s.steps[goal] = step{}
	}
	visit := func(n, via *node, uses []*edge, certain bool) {
		for _, use := range uses {
			if _, seen := s.steps[use.from]; !seen && (!certain || !use.byName) && leadsTo(use, n, s.steps[n].next == nil) {
				s.steps[use.from] = step{use, via, n}
				s.order = append(s.order, use.from)
			}
		}
	}
	for _, certain := range []bool{true, false} {
		for i := 0; i < len(s.order); i++ {
			n := s.order[i]
			visit(n, nil, n.in, certain)
			if certain {
				continue
			}
			for _, standIn := range n.allStandIns() {
				visit(n, standIn, standIn.in, certain)
			}
		}
	}
	return s
}

// leadsTo reports whether a use can make n run. A function that is only named, as a callback or in a table, counts.
func leadsTo(use *edge, n *node, isGoal bool) bool {
	switch {
	case use.call:
		return true
	case n.kind == Constructor:
		return false
	case n.kind == Type || n.kind == Field:
		return isGoal
	}
	return !use.to.loose || isGoal && n.kind == Value
}

// route returns the uses that lead from a node to a goal.
func (s search) route(from *node) []step {
	var route []step
	for at := s.steps[from]; at.next != nil; at = s.steps[at.next] {
		route = append(route, at)
	}
	return route
}

func (a *Answer) path(q Question, starts, ends []*node) {
	s := reaching(ends)
	i := slices.IndexFunc(s.order, func(n *node) bool { return slices.Contains(starts, n) })
	if i < 0 {
		a.NeedsTypes = true
		a.say("No call path leads from %s to %s.", q.Symbol, q.To)
		return
	}
	route := s.route(s.order[i])
	if len(route) == 0 {
		a.say("Both ends are %s.", s.order[i].fullName())
		return
	}
	a.say("A call path from %s to %s:", s.order[i].fullName(), route[len(route)-1].next.fullName())
	for _, at := range route {
		verb := " calls "
		if !at.use.call {
			verb = " refers to "
		}
		a.Rows = append(a.Rows, a.row(at.use, at.use.from.String()+verb+at.next.String(), at.via))
	}
}

func (a *Answer) tests(goal *node) []Row {
	s := reaching([]*node{goal})
	var rows []Row
	for _, n := range s.order[1:] {
		if !n.isTest() {
			continue
		}
		route := s.route(n)
		row := Row{Path: route[0].use.file.Path, Line: int(route[0].use.line)}
		var between []string
		for _, at := range route {
			one := a.row(at.use, "", at.via)
			row.ByName = row.ByName || one.ByName
			if one.Through != "" {
				row.Through = one.Through
			}
			between = append(between, at.next.String())
		}
		between = between[:len(between)-1]
		if len(between) > 4 {
			between = []string{between[0], between[1], fmt.Sprintf("%d more", len(between)-3), between[len(between)-1]}
		}
		row.Text = n.String()
		if len(between) > 0 {
			row.Text += ", by way of " + strings.Join(between, " > ")
		}
		rows = append(rows, row)
	}
	return rows
}
