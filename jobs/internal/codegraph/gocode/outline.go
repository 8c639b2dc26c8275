package gocode

import (
	"go/ast"
	"go/token"
	"strconv"

	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
)

// outline is what a file shows to the other files of its package, and takes from them.
type outline struct {
	// shape is a hash of its types, methods, variables and constants, which any other file may come to depend on.
	shape uint64
	// functions has a hash of each plain function's signature. That matters only where the function is named.
	functions signatures
	// mentions has the bare names in the file, and shapeMentions those in what the shape covers.
	mentions, shapeMentions names
}

type (
	signatures map[string]uint64
	names      map[string]bool
)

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
			return false
		case *ast.Ident:
			n[node.Name] = true
		}
		return true
	})
}

func (s *source) sketch(content []byte) {
	s.outline = outline{shape: hash(s.name, s.clause, strconv.FormatBool(s.built)), functions: signatures{}, mentions: names{}, shapeMentions: names{}}
	if s.broken {
		for _, tree := range s.trees {
			s.mentions.add(tree)
		}
		s.shape, s.shapeMentions = s.shape+hash(string(content)), s.mentions
		return
	}
	tree, imports := s.trees[0], signatures{}
	for _, spec := range tree.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		if spec.Name != nil {
			imports[spec.Name.Name] += hash(importPath)
		} else {
			imports[graph.PackageName(importPath)] += hash(importPath)
		}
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
		}
		s.shape += sum
		for name := range mentioned {
			s.shapeMentions[name] = true
		}
	}
	// An import that goes by another name than it seems to may be behind any declaration.
	for name, sum := range imports {
		if !s.mentions[name] {
			s.shape += sum
		}
	}
}

// combine returns the shape and the functions of several files together.
func combine(files []*source) (shape uint64, functions signatures) {
	functions = signatures{}
	for _, s := range files {
		for name, sum := range s.functions {
			functions[name] += sum
		}
	}
	for _, s := range files {
		shape += s.shape + functions.of(s.shapeMentions)
	}
	return shape, functions
}
