package intake

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"golang.org/x/net/html"

	"github.com/errand-bot/errand/jobs/internal/hidden"
	"github.com/errand-bot/errand/jobs/internal/invisible"
	"github.com/errand-bot/errand/jobs/plaintext"
)

// Issue is an issue's displayed text, and what its sections say.
type Issue struct {
	Title        string
	Body         string   // all of it, the sections below included
	Repositories []string // "owner/name"
	Environment  string
	Acceptance   []string // one criterion each
	Reproduction string
	Images       []string // URLs
}

var (
	repositoriesTitle = regexp.MustCompile(`^(?:(?:affected|target|other|related) )?(?:repos?|repository|repositories)$`)
	reproductionTitle = regexp.MustCompile(`\b(?:repro|reproduce|reproduction|reproducing|reproducer)\b|^steps$`)
	acceptanceTitle   = regexp.MustCompile(`\bacceptance\b|\bdone when\b|definition of done|success criteria|^expected\b`)
	environmentTitle  = regexp.MustCompile(`\b(?:environment|versions?|platform|operating system|os|system info\w*)\b`)

	boldTitle  = regexp.MustCompile(`^(?:\*\*([^*]+)\*\*|__([^_]+)__):?$`)
	underline  = regexp.MustCompile(`^\s*(?:=+|-+)\s*$`)
	listItem   = regexp.MustCompile(`^ ?(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?`)
	checkbox   = regexp.MustCompile(`^(\s*(?:[-*+]|\d+[.)])\s+)\[[ xX]\](?:\s+|$)`)
	unticked   = regexp.MustCompile(`^\s*[-*+]\s+\[ \]`)
	repository = regexp.MustCompile(`^(?:https?://[^/]+/)?(\w[\w-]*/[\w.-]*[\w-])(?:[/.]*)$`)
)

// section is a heading and the lines under it. The lines before the first heading are a section with none.
type section struct {
	heading []line
	title   string // in lower case, without markup
	lines   []line
}

// sections splits at headings, and at lines that are all bold, which older templates use as headings.
func sections(lines []line) []section {
	all := []section{{}}
	for _, l := range lines {
		current := &all[len(all)-1]
		underlines := len(current.heading) == 1 && len(current.lines) == 0 && underline.MatchString(l.text)
		switch {
		case l.own() && (l.heading || boldTitle.MatchString(strings.TrimSpace(l.text))):
			title := strings.ToLower(strings.Trim(l.text, "#*_:? \t"))
			all = append(all, section{heading: []line{l}, title: title})
		case underlines:
			current.heading = append(current.heading, l)
		default:
			current.lines = append(current.lines, l)
		}
	}
	return all
}

// ParseIssue reads an issue, whether it was written freely, from a template or with an issue form.
func ParseIssue(title, body string) Issue {
	// A title is not Markdown, so it loses only its invisible characters.
	title = invisible.Remove(titleText(title))
	issue := Issue{Title: strings.TrimSpace(title), Body: strings.TrimSpace(hidden.Strip(body)), Images: ImageURLs(body)}
	for _, part := range sections(splitLines(issue.Body)) {
		content := join(part.lines)
		switch {
		case content == "" || content == "_No response_": // what a form writes for an empty field
		case repositoriesTitle.MatchString(part.title):
			issue.Repositories = appendRepositories(issue.Repositories, part.lines)
		case reproductionTitle.MatchString(part.title):
			issue.Reproduction = strings.TrimSpace(issue.Reproduction + "\n\n" + content)
		case acceptanceTitle.MatchString(part.title):
			issue.Acceptance = append(issue.Acceptance, items(part.lines)...)
		case environmentTitle.MatchString(part.title):
			if part.title != "environment" {
				content = strings.Trim(part.heading[0].text, "#*_: \t") + ":\n" + content
			}
			issue.Environment = strings.TrimSpace(issue.Environment + "\n\n" + content)
		}
	}
	return issue
}

func titleText(title string) string { return plaintext.OneLine(strings.ToValidUTF8(title, "\ufffd")) }

// appendRepositories takes only lines that hold nothing but names, so that "and/or" in a sentence is none.
func appendRepositories(names []string, lines []line) []string {
	for _, l := range lines {
		if l.quoted || unticked.MatchString(l.text) {
			continue
		}
		words := strings.FieldsFunc(listItem.ReplaceAllString(l.text, ""), func(r rune) bool {
			return strings.ContainsRune(" \t,;`<>", r)
		})
		if slices.ContainsFunc(words, func(word string) bool { return word != "and" && !repository.MatchString(word) }) {
			continue
		}
		for _, word := range words {
			if parts := repository.FindStringSubmatch(word); parts != nil {
				name := strings.TrimSuffix(parts[1], ".git")
				if !slices.ContainsFunc(names, func(known string) bool { return strings.EqualFold(known, name) }) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

// items splits lines at each list item.
func items(lines []line) []string {
	groups := [][]line{nil}
	for _, l := range lines {
		if l.own() && listItem.MatchString(l.text) {
			l.text = listItem.ReplaceAllString(l.text, "")
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], l)
	}
	var all []string
	for _, group := range groups {
		if item := join(group); item != "" {
			all = append(all, item)
		}
	}
	return all
}

// ImageURLs lists the web addresses of the images that an issue or comment displays, each once.
func ImageURLs(body string) []string {
	source := []byte(hidden.Strip(body))
	var found []string
	_ = ast.Walk(hidden.Parse(source), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		var addresses []string
		switch node := node.(type) {
		case *ast.Image:
			addresses = []string{string(node.Destination)}
		case *ast.RawHTML:
			addresses = imageSources(node.Segments.Value(source))
		case *ast.HTMLBlock:
			addresses = imageSources(node.Lines().Value(source))
		}
		for _, address := range addresses {
			onWeb := strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
			if entering && onWeb && !slices.Contains(found, address) {
				found = append(found, address)
			}
		}
		return ast.WalkContinue, nil
	})
	return found
}

func imageSources(fragment []byte) []string {
	var sources []string
	for tags := html.NewTokenizer(strings.NewReader(string(fragment))); tags.Next() != html.ErrorToken; {
		tag := tags.Token()
		for _, attribute := range tag.Attr {
			if tag.Data == "img" && attribute.Key == "src" {
				sources = append(sources, attribute.Val)
			}
		}
	}
	return sources
}
