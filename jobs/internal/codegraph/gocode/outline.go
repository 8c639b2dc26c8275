package gocode

import (
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
)

// outline is what a file shows to the other files of its package, and takes from them.
type outline struct {
	// shape is a hash of its types, variables and constants, which any other file may come to depend on.
	shape uint64
	// functions has a hash of each function's signature, which matters only where the function is named. A method
	// counts twice: as a [member], and among the [methodsOf] its type.
	functions signatures
	// mentions has such names as the file depends on, and shapeMentions those in what the shape covers.
	mentions, shapeMentions names
	// promotions has, for the [methodsOf] each of its types, those of the types from which that may get more.
	promotions map[string][]string
}

type (
	signatures map[string]uint64
	names      map[string]bool
)

// member is the name under which a field or a method is selected.
func member(name string) string { return "." + name }

// methodsOf is the name of all of a type's methods together.
func methodsOf(typeName string) string { return typeName + "." }

func (n names) addMember(name string) {
	if !n[member(name)] { // a look-up allocates nothing
		n[member(name)] = true
	}
}

func (n names) String() string { return strings.Join(slices.Sorted(maps.Keys(n)), " ") }

// of sums up the functions among some names.
func (s signatures) of(mentioned names) (sum uint64) {
	for name := range mentioned {
		sum += s[name]
	}
	return sum
}

func (n names) add(root ast.Node) {
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			n.add(node.X)
			n.addMember(node.Sel.Name)
			return false
		case *ast.Ident:
			n[node.Name] = true
		}
		return true
	})
}

func (s *source) sketch(content []byte) {
	s.outline = outline{
		shape: hash(s.name, s.clause, strconv.FormatBool(s.built)), functions: signatures{}, mentions: names{}, shapeMentions: names{},
		promotions: map[string][]string{},
	}
	s.mentionOwnTypes()
	if s.broken {
		for _, tree := range s.trees {
			s.mentions.add(tree)
		}
		s.shape += hash(string(content))
		s.shapeMentions = s.mentions
		return
	}
	tree, imports := s.trees[0], signatures{}
	for _, spec := range tree.Imports {
		importPath, name := importOf(spec)
		imports[name] += hash(importPath)
	}
	for i, decl := range s.declarations()[0].Decls {
		if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.IMPORT {
			continue
		}
		s.mentions.add(tree.Decls[i])
		mentioned := names{}
		mentioned.add(decl)
		sum := hash(string(content[decl.Pos()-tree.FileStart:decl.End()-tree.FileStart])) + imports.of(mentioned)
		if function, ok := decl.(*ast.FuncDecl); ok && function.Recv == nil {
			s.functions[function.Name.Name] += sum
			continue
		} else if ok && len(function.Recv.List) > 0 {
			s.functions[member(function.Name.Name)] += sum
			s.functions[methodsOf(baseName(function.Recv.List[0].Type).Name)] += sum
			continue
		}
		s.shape += sum
		maps.Copy(s.shapeMentions, mentioned)
	}
	// An import that goes by another name than it seems to may be behind any declaration.
	for name, sum := range imports {
		if !s.mentions[name] {
			s.shape += sum
		}
	}
}

// mentionOwnTypes makes a file depend on the methods of the types that it declares, since its facts list them.
func (s *source) mentionOwnTypes() {
	for _, tree := range s.trees {
		for _, decl := range tree.Decls {
			if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.TYPE {
				for _, spec := range group.Specs {
					s.mentionType(spec.(*ast.TypeSpec))
				}
			}
		}
	}
}

func (s *source) mentionType(spec *ast.TypeSpec) {
	own, sources := methodsOf(spec.Name.Name), []ast.Expr{spec.Type}
	s.mentions[own] = true
	if fields, ok := ast.Unparen(spec.Type).(*ast.StructType); ok {
		for _, field := range fields.Fields.List {
			if len(field.Names) == 0 {
				sources = append(sources, field.Type)
			}
		}
	}
	for _, source := range sources {
		if name := baseName(source).Name; name != "_" {
			other := methodsOf(name)
			s.mentions[other], s.promotions[own] = true, append(s.promotions[own], other)
			if spec.Assign.IsValid() { // a method can be declared on an alias
				s.promotions[other] = append(s.promotions[other], own)
			}
		}
	}
}

// combine returns the shape and the functions of several files together.
func combine(files []*source) (shape uint64, functions signatures) {
	functions, promotions := signatures{}, map[string][]string{}
	for _, s := range files {
		for name, sum := range s.functions {
			functions[name] += sum
		}
		for name, others := range s.promotions {
			promotions[name] = append(promotions[name], others...)
		}
	}
	promoted := signatures{}
	for name := range promotions {
		promoted[name] = functions.of(graph.Reachable(name, func(from string) []string { return promotions[from] }))
	}
	maps.Copy(functions, promoted)
	for _, s := range files {
		shape += s.shape + functions.of(s.shapeMentions)
	}
	return shape, functions
}
