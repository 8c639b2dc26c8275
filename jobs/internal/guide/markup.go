package guide

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"

	"github.com/errand-bot/errand/jobs/internal/hidden"
)

var (
	frontMatter = regexp.MustCompile(`(?s)\A---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\z)`)
	frontKey    = regexp.MustCompile(`^(\w+):(.*)`)
	importWord  = regexp.MustCompile(`(?:^|[\s(*])@([^\s#)*,;]+)`)
)

// cutFrontMatter returns the values above a text, a list's joined with commas, and the text below. It does not read them
// as YAML, because Cursor's often are not: it writes "globs: *.ts" with no quotes.
func cutFrontMatter(text string) (values map[string]string, body string) {
	parts := frontMatter.FindStringSubmatch(text)
	if parts == nil {
		return nil, text
	}
	items, key := map[string][]string{}, ""
	for line := range strings.Lines(parts[1]) {
		separator := " "
		if entry := frontKey.FindStringSubmatch(line); entry != nil {
			key, line = entry[1], entry[2]
		} else if item, listed := strings.CutPrefix(strings.TrimSpace(line), "- "); listed {
			separator, line = ", ", item
		}
		if value := strings.Trim(strings.NewReplacer(`"`, "", "'", "").Replace(line), " \t\n[]|>"); value != "" {
			items[key] = append(items[key], separator, value)
		}
	}
	values = map[string]string{}
	for key, pieces := range items {
		values[key] = strings.Join(pieces[1:], "")
	}
	return values, text[len(parts[0]):]
}

// importsIn lists what follows each "@" that begins a word outside code.
func importsIn(text string) (targets []string) {
	source := []byte(text)
	prose := []byte(text)
	blank := func(from, to int) { copy(prose[from:to], strings.Repeat(" ", to-from)) }
	_ = ast.Walk(hidden.Parse(source), func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		if part, ok := node.(*ast.Text); ok && node.Parent().Kind() == ast.KindCodeSpan {
			blank(part.Segment.Start, part.Segment.Stop)
		} else if node.Kind() == ast.KindCodeBlock || node.Kind() == ast.KindFencedCodeBlock {
			for _, line := range node.Lines().Sliced(0, node.Lines().Len()) {
				blank(line.Start, line.Stop)
			}
		}
		return ast.WalkContinue, nil
	})
	for _, match := range importWord.FindAllSubmatch(prose, -1) {
		targets = append(targets, strings.TrimRight(string(match[1]), ".:!?"))
	}
	return targets
}
