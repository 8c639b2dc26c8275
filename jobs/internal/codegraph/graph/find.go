package graph

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// spelling turns the ways in which languages write a qualified name into one. A private name in JavaScript keeps its #.
var spelling = strings.NewReplacer(".#", ".#", "::", ".", "#", ".", "/", ".", "(", "", ")", "", "*", "")

// find returns the symbols that a query's text names. Those that the repositories define come before any others.
func (g *Graph) find(text string) []*node {
	text = strings.TrimSpace(text)
	file, name, inFile := strings.Cut(text, ":")
	inFile = inFile && LanguageOf(file) != "" && !strings.HasPrefix(name, ":")
	if !inFile {
		file, name = "", text
	}
	file = strings.TrimPrefix(path.Clean(file), "/workspace/")
	here := func(d definition) bool { return d.file.Path == file || strings.HasSuffix(d.file.Path, "/"+file) }
	if line, err := strconv.Atoi(name); inFile && err == nil {
		return g.enclosing(here, line)
	}

	wanted := "." + strings.TrimPrefix(spelling.Replace(strings.TrimLeft(name, ":")), "crate.")
	var defined, external []*node
	for _, n := range g.nodes {
		switch {
		case n.Name != name && !n.answersTo(wanted):
		case inFile && !slices.ContainsFunc(n.defs, here):
		case len(n.defs) > 0:
			defined = append(defined, n)
		case len(n.in) > 0:
			external = append(external, n)
		}
	}
	if len(defined) == 0 {
		defined = external
	}
	slices.SortFunc(defined, func(a, b *node) int { return cmp.Compare(a.fullName(), b.fullName()) })
	return defined
}

// answersTo takes a name with a dot before each of its parts.
func (n *node) answersTo(wanted string) bool {
	if !strings.HasSuffix(wanted, n.Name) {
		return false
	}
	scope := n.Scope
	if n.family != Go {
		scope = strings.TrimSuffix(scope, path.Ext(scope))
	}
	if n.family == Java {
		scope = path.Dir(scope) // the file is named after its class
	}
	return strings.HasSuffix("."+dotted(spelling.Replace(scope), n.Owner, n.Name), wanted) ||
		n.family != Java && "."+dotted(n.packageName(), n.Owner, n.Name) == wanted
}

// enclosing returns the innermost definition around a line, in each file that fits.
func (g *Graph) enclosing(here func(definition) bool, line int) []*node {
	type inner struct {
		node *node
		size int
	}
	best := map[*File]inner{}
	for _, n := range g.nodes {
		for _, d := range n.defs {
			if known, ok := best[d.file]; d.line <= line && line <= d.end && here(d) && (!ok || d.end-d.line < known.size) {
				best[d.file] = inner{n, d.end - d.line}
			}
		}
	}
	var found []*node
	for i := range g.files {
		if b, ok := best[&g.files[i]]; ok {
			found = append(found, b.node)
		}
	}
	return found
}

// similar returns a few names that hold the last word of one that was not found.
func (g *Graph) similar(text string) []string {
	word := strings.ToLower(spelling.Replace(text))
	word = word[strings.LastIndexAny(word, ".:")+1:]
	var near []*node
	for _, n := range g.nodes {
		if len(n.defs) > 0 && word != "" && strings.Contains(strings.ToLower(n.Name), word) {
			near = append(near, n)
		}
	}
	slices.SortStableFunc(near, func(a, b *node) int { return len(a.Name) - len(b.Name) })
	var names []string
	for _, n := range near[:min(len(near), 10)] {
		names = append(names, n.fullName())
	}
	return names
}
