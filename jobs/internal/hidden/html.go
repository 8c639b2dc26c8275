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
	opaque = set("audio canvas datalist dialog head math noscript object rp select svg template video")
	// GitHub shows these tags as text when they stand alone, as in "the <script> tag".
	filtered = set("iframe noembed noframes plaintext script style textarea title xmp")
	void     = set("area base br col embed hr img input link meta source track wbr")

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
		if at = place.end; kind != html.TextToken {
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
		opens := tag.Type == html.StartTagToken || tag.Type == html.SelfClosingTagToken
		switch {
		case tag.end <= hiddenUntil:
		case opens && (opaque[tag.Data] || isHidden(tag.Token) || filtered[tag.Data] && closed):
			hiddenUntil = len(p.source)
			if closed {
				hiddenUntil = end
			} else if void[tag.Data] || tag.Type == html.SelfClosingTagToken && (tag.Data == "svg" || tag.Data == "math") {
				hiddenUntil = tag.end
			}
			p.cut(span{tag.start, hiddenUntil})
		case (opens || tag.Type == html.EndTagToken) && (displayed[tag.Data] || filtered[tag.Data]):
			p.replace(tag.span, bare(tag.Token))
		default:
			p.cut(tag.span)
		}
	}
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

// bare writes a tag with no attribute but the address of a link or image.
func bare(tag html.Token) string {
	if tag.Type == html.EndTagToken {
		return "</" + tag.Data + ">"
	}
	for _, attribute := range tag.Attr {
		if tag.Data == "img" && attribute.Key == "src" || tag.Data == "a" && attribute.Key == "href" {
			return "<" + tag.Data + " " + attribute.Key + `="` + html.EscapeString(address(attribute.Val)) + `">`
		}
	}
	return "<" + tag.Data + ">"
}
