package hidden

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

var (
	// The elements that GitHub keeps. It drops the tags of others, and shows what is between them.
	displayed = set("a b blockquote br caption code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i img ins kbd " +
		"li ol p pre q s samp span strike strong sub summary sup table tbody td tfoot th thead tr tt ul var")
	// The elements whose content is dropped with them, or is only a fallback.
	opaque = set("audio canvas datalist dialog head math noscript object rp svg template video")
	// Left open, these take all that follows with them. GitHub drops only the tag of the other opaque elements.
	swallowing = set("math noscript svg template")
	// GitHub shows these tags as text when they stand alone, as in "the <script> tag".
	filtered = set("iframe noembed noframes plaintext script style textarea title xmp")
	void     = set("area base br col embed hr img input link meta source track wbr")

	tagOpening  = regexp.MustCompile(`^</?[^\s/>]*`)
	hidingStyle = regexp.MustCompile(
		`(?i)display\s*:\s*none|visibility\s*:\s*hidden|(?:font-size|opacity)\s*:\s*0(?:[^.]|$)`)
)

func set(names string) map[string]bool {
	members := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		members[name] = true
	}
	return members
}

type token struct {
	html.Token
	span
}

// tokens reads the page as a browser would after rendering, when only raw HTML still has its brackets and quotes.
// A comment or tag that is left open therefore runs on through prose and code, as it does on GitHub.
func (p *page) tokens() []token {
	rendered := []byte(p.source)
	for i, b := range rendered {
		if p.roles[i] != rawHTML && (b == '<' || b == '>' || b == '"') {
			rendered[i] = ' '
		}
	}
	var tokens []token
	reader := html.NewTokenizer(strings.NewReader(string(rendered)))
	for at := 0; ; {
		kind := reader.Next()
		reader.NextIsNotRawText()
		if kind == html.ErrorToken { // what remains is a tag that never ends
			return append(tokens, token{html.Token{Type: kind}, span{at, len(rendered)}})
		}
		place := span{at, at + len(reader.Raw())}
		at = place.end
		if kind != html.TextToken {
			tokens = append(tokens, token{reader.Token(), place})
		}
	}
}

func (p *page) readHTML() {
	tokens := p.tokens()
	closers := closingTags(tokens)
	hiddenUntil := 0
	for i, tag := range tokens {
		end, closed := closers[i]
		switch {
		case tag.end <= hiddenUntil:
		case tag.Type == html.CommentToken && strings.HasPrefix(p.source[tag.start:], "<!--"):
			p.hide(tag.span, Comment)
		case p.isWildcardOrProlog(tag):
			p.keepDropped(tag)
		case !tag.opens() && tag.Type != html.EndTagToken:
			p.hide(tag.span, Markup)
		case tag.opens() && p.hidesContent(tag, closed):
			hiddenUntil = len(p.source)
			if closed {
				hiddenUntil = end
			} else if tag.isEmpty() {
				hiddenUntil = tag.end
			}
			p.hide(span{tag.start, hiddenUntil}, Markup)
		case (displayed[tag.Data] || filtered[tag.Data]) && (closed || !p.isPhrase(tag)):
			p.makeBare(tag)
		default:
			p.keepDropped(tag)
			if p.swallowedFrom == 0 && swallowing[tag.Data] && tag.opens() && !closed && !tag.isEmpty() {
				p.swallowedFrom = tag.end
			}
		}
	}
	p.keepSwallowed()
}

// isEmpty reports whether an opening tag is a whole element.
func (t token) isEmpty() bool {
	return void[t.Data] || t.Type == html.SelfClosingTagToken && (t.Data == "svg" || t.Data == "math")
}

func (t token) opens() bool {
	return t.Type == html.StartTagToken || t.Type == html.SelfClosingTagToken
}

// hidesContent reports whether what follows an opening tag, up to its closing tag, goes unseen.
func (p *page) hidesContent(tag token, closed bool) bool {
	switch {
	case isHidden(tag.Token) && (closed || !p.isPhrase(tag)):
		return true
	case closed:
		return opaque[tag.Data] || filtered[tag.Data] && !p.isInSentence(tag)
	}
	return swallowing[tag.Data] && !p.isInSentence(tag)
}

// closingTags maps the index of each opening tag to the end of the tag that closes it.
func closingTags(tokens []token) map[int]int {
	closers, open := map[int]int{}, map[string][]int{}
	for i, tag := range tokens {
		switch stack := open[tag.Data]; {
		case tag.Type == html.StartTagToken && !void[tag.Data]:
			open[tag.Data] = append(stack, i)
		case tag.Type == html.EndTagToken && len(stack) > 0:
			closers[stack[len(stack)-1]] = tag.end
			open[tag.Data] = stack[:len(stack)-1]
		}
	}
	return closers
}

func isHidden(tag html.Token) bool {
	for _, attribute := range tag.Attr {
		if attribute.Key == "hidden" || attribute.Key == "style" && hidingStyle.MatchString(attribute.Val) {
			return true
		}
	}
	return false
}

// makeBare leaves a tag no attribute but the address of a link or image.
func (p *page) makeBare(tag token) {
	kept := ""
	for _, attribute := range tag.Attr {
		if kept == "" && (tag.Data == "img" && attribute.Key == "src" || tag.Data == "a" && attribute.Key == "href") {
			kept = " " + attribute.Key + `="` + html.EscapeString(p.address(attribute.Val)) + `"`
		} else {
			p.found[Attribute] = true
		}
	}
	p.replace(tag.span, p.opening(tag)+kept+">")
}

// opening returns a tag up to the end of its name as that was typed, since "Vec<U>" is not "Vec<u>".
func (p *page) opening(tag token) string { return tagOpening.FindString(p.source[tag.start:tag.end]) }
