package intake

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Reply is a comment read as the answer to a question.
type Reply struct {
	Text      string // without an e-mail's quoted thread and signature
	Option    int    // the option that the whole reply picks, from 1; otherwise 0
	Addressee string // the login of someone else whom it opens by addressing
	NoAnswer  bool   // it is empty, or plainly only puts the answer off
}

const (
	later = `(?:later(?: today| this week)?|tomorrow(?: morning)?|tonight|soon|shortly|asap|next week|in a bit|` +
		`(?:on )?(?:mon|tues|wednes|thurs|fri|satur|sun)day|this (?:afternoon|evening|week|weekend)|after \w+)`
	ponder = `(?:(?:take|have) a look|look|check|think|reply|answer|respond|get back(?: to you)?)`
	atIt   = `(?: (?:at|into|about|on|to))?(?: (?:it|this|that))?`
)

var (
	optionNumber = regexp.MustCompile(`^(?:(?:let'?s )?(?:go with|do|use) )?(?:option|choice|number|no\.)? ?` +
		`[#(]?(\d{1,2})\)?[.,!]*(?: (?:please|thanks|thank you))?[.!]*$`)
	opening  = regexp.MustCompile(`(?i)^(?:(?:hi|hey|hello|cc|/cc|ping|fyi)[\s,:!]+)?@([\w-]+(?:/[\w-]+|\[bot\])?)`)
	pleasant = regexp.MustCompile(`(?i)^(?:hi|hey|hello|thanks|thank you|cheers|regards|best)[,.!]*$`)
	clauses  = regexp.MustCompile(`[.,;!?\n…—]+`)
	// Each clause of a reply must be one of these. "ok" and "yes" are not, since they can accept the assumption.
	putsOff = regexp.MustCompile(`^(?:(?:i'?ll |i will |will |let me |i need to |need to )` + ponder + atIt +
		`(?: ` + later + `)?|(?:i'?m |i am )?(?:looking|checking|thinking)` + atIt + `(?: now| ` + later + `)?` +
		`|good question|hm+|one (?:sec|second|moment)|hold on|brb|not sure yet|sorry|thanks|👀)$`)
)

// ParseReply reads a comment as the answer to a question with these options. self is any name, beside "errand", by
// which people may address the App.
func ParseReply(body string, options []string, self ...string) Reply {
	lines := commentLines(body)
	reply := Reply{Text: join(lines)}
	said := join(slices.DeleteFunc(lines, func(l line) bool { return l.quoted || l.isPleasantry() }))
	if mention := opening.FindStringSubmatch(said); mention != nil {
		if !isSelf(mention[1], append([]string{trigger}, self...)) {
			reply.Addressee = mention[1]
			return reply
		}
		said = strings.TrimLeft(said[len(mention[0]):], " ,:\n")
	}
	said = strings.NewReplacer("’", "'", "*", "", "`", "").Replace(strings.ToLower(said))
	reply.Option = pickedOption(said, options)
	reply.NoAnswer = reply.Option == 0 && onlyPutsOff(said)
	return reply
}

func pickedOption(said string, options []string) int {
	// An option's own text comes first: among "1", "5" and "2", the reply "2" means the third.
	for i, option := range options {
		if said != "" && strings.EqualFold(strings.Trim(said, " .!"), strings.Trim(option, " .!`")) {
			return i + 1
		}
	}
	if parts := optionNumber.FindStringSubmatch(said); parts != nil {
		if number, _ := strconv.Atoi(parts[1]); number <= len(options) {
			return number
		}
	}
	return 0
}

func onlyPutsOff(said string) bool {
	return !slices.ContainsFunc(clauses.Split(said, -1), func(clause string) bool {
		clause = strings.TrimSpace(clause)
		return clause != "" && !putsOff.MatchString(clause)
	})
}
