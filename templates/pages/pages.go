// Package pages holds the HTML, the stylesheet and the script of Errand's web pages.
package pages

import (
	"embed"
	"fmt"
	"html/template"
	"io/fs"
)

//go:embed *.html static
var files embed.FS

// Static holds errand.css, errand.js and icon.svg. The stylesheet refers to no other file.
var Static, _ = fs.Sub(files, "static") // fails only for an invalid path

// Parse returns the dashboard's page with the given short name, inside the layout. The page can use the definitions
// in the files whose names begin with an underscore.
func Parse(name string, funcs template.FuncMap) (*template.Template, error) {
	page, err := template.New("layout.html").Funcs(funcs).ParseFS(files, "layout.html", "_*.html", name+".html")
	if err != nil {
		return nil, fmt.Errorf("read the page %s: %w", name, err)
	}
	return page, nil
}

// StandIn returns the page to which the demo's links to GitHub lead.
func StandIn() (*template.Template, error) {
	page, err := template.ParseFS(files, "stand-in.html")
	if err != nil {
		return nil, fmt.Errorf("read the stand-in's page: %w", err)
	}
	return page, nil
}
