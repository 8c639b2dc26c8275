// Package setup holds the pages of `errand setup`. Each is whole in itself, since set-up ends as the last is sent.
package setup

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io/fs"

	"github.com/errand-bot/errand/templates/pages"
)

//go:embed *.html
var files embed.FS

// Page renders the page with the given short name, with the dashboard's stylesheet in it.
func Page(name string, data any) ([]byte, error) { return render(data, "layout.html", name+".html") }

// Portable renders the form for GitHub alone, small enough to be carried in an address.
func Portable(data any) ([]byte, error) { return render(data, "portable.html") }

func render(data any, names ...string) ([]byte, error) {
	stylesheet := func() (template.CSS, error) {
		css, err := fs.ReadFile(pages.Static, "errand.css")
		return template.CSS(css), err
	}
	var out bytes.Buffer
	page, err := template.New(names[0]).Funcs(template.FuncMap{"stylesheet": stylesheet}).ParseFS(files, names...)
	if err == nil {
		err = page.Execute(&out, data)
	}
	if err != nil {
		return nil, fmt.Errorf("render %v: %w", names, err)
	}
	return out.Bytes(), nil
}
