// Package templates holds the longer texts that Errand writes for people or for a model: comments, prompts, skills,
// pages and the readable part of a proof. Short sentences, such as errors and the descriptions of tools, stay beside
// the code that uses them.
//
// [Render] escapes nothing by itself. A template for GitHub must pass each value that a person or a model wrote through
// one of the functions from package markdown, which funcs.go lists.
package templates

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"sync"
	"text/template"
)

//go:embed all:comments all:prompts all:skills all:proof
var files embed.FS

var (
	parsed     sync.Map // name → *template.Template
	blankLines = regexp.MustCompile(`\n{3,}`)
)

// Render fills in the template at name, such as "comments/question.md.tmpl". A template can use the definitions
// in the files beside it whose names begin with an underscore, and the functions in funcs.go.
func Render(name string, data any) (string, error) {
	tmpl, err := load(name)
	if err != nil {
		return "", fmt.Errorf("read template %s: %w", name, err)
	}
	var out strings.Builder
	if err := tmpl.Execute(&out, data); err != nil {
		return "", fmt.Errorf("render %s: %w", name, err)
	}
	return out.String(), nil
}

// Comment renders the message with the given short name, without the blank lines that unused sections leave.
func Comment(name string, data any) (string, error) {
	text, err := Render("comments/"+name+".md.tmpl", data)
	return strings.TrimSpace(blankLines.ReplaceAllString(text, "\n\n")), err
}

func load(name string) (*template.Template, error) {
	if tmpl, ok := parsed.Load(name); ok {
		return tmpl.(*template.Template), nil
	}
	shared, err := fs.Glob(files, path.Join(path.Dir(name), "_*"))
	if err != nil {
		return nil, err
	}
	tmpl, err := template.New(path.Base(name)).Funcs(funcs).Option("missingkey=error").
		ParseFS(files, append(shared, name)...)
	if err != nil {
		return nil, err
	}
	parsed.Store(name, tmpl)
	return tmpl, nil
}
