package demo

import (
	"bytes"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"strconv"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/templates/pages"
)

// pagePolicy lets nothing in a comment run, or load from anywhere.
const pagePolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'; base-uri 'none'"

var errNoPage = errors.New("the stand-in has no such page")

// standInPage is what a link to GitHub leads to in the demo.
type standInPage struct {
	Title, Dashboard string
	Posts            []post
	// Text is a file or a diff.
	Text string
}

type post struct {
	Author string
	Body   template.HTML
}

// pages serves the repository's issues, pull requests, commits and files, to be read and no more.
func (w *world) pages() (http.Handler, error) {
	layout, err := pages.StandIn()
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for route, read := range map[string]func(*http.Request) (standInPage, error){
		"/issues/{number}": w.topicPage, "/pull/{number}": w.topicPage, "/pull/{number}/{tab...}": w.topicPage,
		"/blob/{commit}/{path...}": w.filePage, "/tree/{commit}/{path...}": w.filePage,
		"/commit/{commits}": w.changePage("show"), "/compare/{commits...}": w.changePage("diff"),
	} {
		mux.HandleFunc("GET /"+repository+route, func(reply http.ResponseWriter, r *http.Request) {
			reply.Header().Set("Content-Type", "text/html; charset=utf-8")
			reply.Header().Set("Content-Security-Policy", pagePolicy)
			page, err := read(r)
			if err != nil {
				reply.WriteHeader(http.StatusNotFound)
				page = standInPage{Title: "Not found", Text: err.Error()}
			}
			page.Dashboard = w.server.URL()
			_ = layout.Execute(reply, page) // the browser may have gone
		})
	}
	return mux, nil
}

func (w *world) topicPage(r *http.Request) (standInPage, error) {
	number, _ := strconv.Atoi(r.PathValue("number"))
	for _, issue := range w.repo.Issues() {
		if issue.View().Number == number {
			return w.conversation(issue)
		}
	}
	for _, pull := range w.repo.Pulls() {
		if view := pull.View(); view.Number == number {
			page, err := w.conversation(pull.Issue)
			diff, diffErr := w.git(r.Context(), "diff", view.BaseSHA, view.HeadSHA)
			page.Text = diff
			return page, errors.Join(err, diffErr)
		}
	}
	return standInPage{}, errNoPage
}

func (w *world) conversation(issue *githubtest.Issue) (standInPage, error) {
	view := issue.View()
	page := standInPage{Title: fmt.Sprintf("%s #%d", view.Title, view.Number)}
	for _, comment := range append([]githubtest.Comment{{Author: view.Author, Body: view.Body}}, issue.Comments()...) {
		body, err := render(comment.Body, comment.Author == w.github.Bot().Login)
		if err != nil {
			return page, err
		}
		page.Posts = append(page.Posts, post{comment.Author, body})
	}
	return page, nil
}

func (w *world) filePage(r *http.Request) (standInPage, error) {
	path := r.PathValue("path")
	text, err := w.git(r.Context(), "show", r.PathValue("commit")+":"+path)
	if err != nil || path != "proof.md" {
		return standInPage{Title: repository + "/" + path, Text: text}, err
	}
	body, err := render(text, true)
	return standInPage{Title: path, Posts: []post{{Body: body}}}, err
}

func (w *world) changePage(verb string) func(*http.Request) (standInPage, error) {
	return func(r *http.Request) (standInPage, error) {
		text, err := w.git(r.Context(), verb, r.PathValue("commits"))
		return standInPage{Title: r.PathValue("commits"), Text: text}, err
	}
}

// render keeps the HTML in Errand's own messages, which fold their details with it and escape everybody else's words.
func render(markdown string, errands bool) (template.HTML, error) {
	options := []goldmark.Option{goldmark.WithExtensions(extension.Table, extension.TaskList)}
	if errands {
		options = append(options, goldmark.WithRendererOptions(html.WithUnsafe()))
	}
	var out bytes.Buffer
	if err := goldmark.New(options...).Convert([]byte(markdown), &out); err != nil {
		return "", fmt.Errorf("render a comment: %w", err)
	}
	return template.HTML(out.String()), nil
}
