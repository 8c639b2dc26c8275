package intake

import (
	"regexp"
	"slices"
	"strings"
)

var (
	mentionLine = regexp.MustCompile(`(?i)^(?:(?:hi|hey|hello)[,!]?\s+)?@([\w-]+)(?:\[bot\])?[:,.!]?(?:[\s\pZ]+(.*))?$`)
	// naming finds "@name" and "/errand" anywhere in a sentence, but not in an address or a path.
	naming   = regexp.MustCompile(`(?i)(?:^|[\s(])(?:@([\w-]+)|/(errand))(?:$|[^\w/-])`)
	byName   = regexp.MustCompile(`(?im)^(?:(?:hi|hey|hello),? )?errand(?:[,:] | please\b)|^(?:hi|hey|hello),? errand\b`)
	notWords = regexp.MustCompile(`:[\w+-]+:|[^\pL\pN]+`)
	praise   = regexp.MustCompile(`^(?:(?:many )?thanks?(?: you)?(?: a lot| so much| very much)?(?: for (?:\w+ ?){1,3})?|thx|ty|cheers|lgtm|` +
		`(?:(?:this|that|it) )?(?:looks |is )?(?:good|great|nice|perfect|awesome)(?: (?:job|work|one|bot|to me))?|well done| )*$`)
	asksFor = regexp.MustCompile(`(?im)\b(?:please|pls|(?:can|could|would|will) (?:you|we)|should(?:n't)?|needs? (?:to|an?)|must|instead|` +
		`missing)\b|^(?:(?:also|and|now|nit):? )?(?:add|remove|delete|drop|rename|change|use|fix|update|move|make|revert|split|keep|handle|` +
		`replace|rebase|write|try|don't|do not|why)\b`)
)

// isSelf reports whether a login is one of the App's names.
func isSelf(login string, self []string) bool {
	return slices.ContainsFunc(self, func(name string) bool {
		return strings.EqualFold(strings.TrimSuffix(name, "[bot]"), strings.TrimSuffix(login, "[bot]"))
	})
}

// onlyPraises reports whether words are thanks, praise or emoji, and nothing else.
func onlyPraises(words string) bool {
	return praise.MatchString(strings.TrimSpace(notWords.ReplaceAllString(strings.ToLower(words), " ")))
}

// spelledOut returns the first of the lines with "/errand" in place of an opening mention of the App. People thank a
// teammate by name, so a mention with nothing but praise is left as it is.
func spelledOut(lines []line, self []string) string {
	text := strings.TrimSpace(lines[0].text)
	parts := mentionLine.FindStringSubmatch(text)
	if parts == nil || !isSelf(parts[1], self) {
		return text
	}
	if rest := parts[2]; rest != "" && rest != "?" && onlyPraises(rest) && aside(lines[1:]) == "" {
		return text
	}
	return "/" + trigger + " " + parts[2]
}

// ownWords returns what a comment's writer says, without quotes and code.
func ownWords(body string) string {
	said := join(slices.DeleteFunc(commentLines(body), func(l line) bool { return !l.own() }))
	return strings.ReplaceAll(codeSpan.ReplaceAllString(said, "code"), "’", "'")
}

// NamesErrand reports whether a comment calls on Errand by name, for more than to thank it.
func NamesErrand(body string, self ...string) bool {
	said, named := ownWords(body), false
	rest := naming.ReplaceAllStringFunc(said, func(match string) string {
		parts := naming.FindStringSubmatch(match)
		if name := parts[1] + parts[2]; !strings.EqualFold(name, trigger) && !isSelf(name, self) {
			return match
		}
		named = true
		return " "
	})
	return (named || byName.MatchString(said)) && !onlyPraises(byName.ReplaceAllString(rest, " "))
}

// AsksAuthor reports whether a comment reads like a request to whoever made a change, and is put to nobody else.
func AsksAuthor(body string, self ...string) bool {
	return ParseReply(body, nil, self...).Addressee == "" && (asksFor.MatchString(ownWords(body)) || strings.Contains(body, "```suggestion"))
}

// SaysNothing reports whether a comment has nothing for the agent: it is only thanks, puts an answer off, or is a command
// that was Errand's own to carry out. A cancel or an undo does say something: that what was asked above it is off.
func SaysNothing(body string) bool {
	if command, found := ParseCommand(body); found {
		return !command.SaysMore() && command.Verb != Cancel && command.Verb != Undo
	}
	reply := ParseReply(body, nil)
	return reply.NoAnswer && !strings.Contains(reply.Text, ">") // a quote alone may still point at something
}
