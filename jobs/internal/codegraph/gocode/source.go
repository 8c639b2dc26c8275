package gocode

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"regexp"
	"slices"
)

// source is a parsed file.
type source struct {
	name, id string
	// trees has one entry, or one for each declaration if the file has syntax errors.
	trees  []*ast.File
	clause string
	broken bool
	// built is set if a plain build for Linux has the file.
	built bool
	outline
}

const parseMode = parser.SkipObjectResolution | parser.AllErrors

func parse(positions *token.FileSet, name, id string, content []byte) *source {
	tree, err := parser.ParseFile(positions, name, content, parseMode)
	s := &source{name: name, id: id, trees: []*ast.File{tree}, clause: tree.Name.Name, broken: err != nil, built: built(name, content)}
	if s.broken {
		if trees := parseApart(positions, name, content); len(trees) > 0 {
			s.trees = trees
		}
	}
	return s
}

var declarationStart = regexp.MustCompile(`(?m)^(func|type|var|const)\b`)

// parseApart parses each declaration by itself, after the file's imports and at its own lines. Otherwise one missing
// brace would swallow the rest of the file.
func parseApart(positions *token.FileSet, name string, content []byte) []*ast.File {
	starts := declarationStart.FindAllIndex(content, -1)
	if len(starts) > 2000 {
		return nil
	}
	var trees []*ast.File
	for i, start := range starts {
		end := len(content)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		head, gap := content[:starts[0][0]], bytes.Count(content[starts[0][0]:start[0]], []byte("\n"))
		tree, _ := parser.ParseFile(positions, name, slices.Concat(head, bytes.Repeat([]byte("\n"), gap), content[start[0]:end]), parseMode)
		trees = append(trees, tree)
	}
	return trees
}

// declarations returns the file without the bodies of its functions.
func (s *source) declarations() []*ast.File {
	var trees []*ast.File
	for _, tree := range s.trees {
		bare := *tree
		bare.Decls = slices.Clone(tree.Decls)
		for i, decl := range bare.Decls {
			if function, ok := decl.(*ast.FuncDecl); ok {
				bare.Decls[i] = &ast.FuncDecl{Recv: function.Recv, Name: function.Name, Type: function.Type}
			}
		}
		trees = append(trees, &bare)
	}
	return trees
}

// built is the same on every machine, so that an index can be used on another.
func built(name string, content []byte) bool {
	context := build.Context{
		GOOS: "linux", GOARCH: "amd64", Compiler: "gc", CgoEnabled: true,
		ReleaseTags: build.Default.ReleaseTags, ToolTags: build.Default.ToolTags,
		OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil },
	}
	// A file whose top cannot be read is more likely being edited than meant for another system.
	matches, err := context.MatchFile("", name)
	return matches || err != nil
}

func builtByName(name string) bool { return built(name, []byte("package p")) }

func hash(parts ...string) uint64 {
	h := sha256.New()
	for _, part := range parts {
		_, _ = io.WriteString(h, part)
		h.Write([]byte{0})
	}
	return binary.BigEndian.Uint64(h.Sum(nil))
}
