package intake

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/job"
)

// The verbs about a repository's memory. They are common words, so no slip is taken for one.
const (
	Remember Verb = "remember" // Text is the note
	Forget   Verb = "forget"   // Text is a note's id
	Memory   Verb = "memory"
)

const forgetHint = "`/errand forget` takes the id of a note, which `/errand memory` shows."

var (
	remember = regexp.MustCompile(`(?i)^(?:please,? )?remember(?:[:,]|\s+that\b|\s|$)(.*)$`)
	noteID   = regexp.MustCompile(`^[a-z2-7]{12}$`)
)

// memoryCommand reads what follows "/errand" on its line, and the lines below, if that is about memory.
func memoryCommand(rest string, below []line) (Command, bool) {
	if parts := remember.FindStringSubmatch(rest); parts != nil {
		// A note ends with its paragraph, so that a signature or a quoted mail is not kept with it.
		text := parts[1]
		for len(below) > 0 && below[0].own() && (!below[0].blank() || strings.TrimSpace(text) == "") {
			text += " " + below[0].text
			below = below[1:]
		}
		text = job.NoteText(text)
		if text == "" || utf8.RuneCountInString(text) > job.MaxNoteLength {
			return Command{Verb: Mistyped, Hint: fmt.Sprintf("`/errand remember` takes a note of up to %d characters, "+
				"such as `/errand remember Run make generate after changing a schema`.", job.MaxNoteLength)}, true
		}
		return Command{Verb: Remember, Text: text, Aside: aside(below)}, true
	}
	switch words := strings.Fields(courtesy.ReplaceAllString(strings.ToLower(strings.ReplaceAll(rest, "`", "")), "")); {
	case len(words) == 1 && Verb(words[0]) == Memory:
		return Command{Verb: Memory}, true
	case len(words) == 0 || len(words) > 2 || Verb(words[0]) != Forget:
		return Command{}, false // "forget the cache, and fix the parser"
	case len(words) == 2 && noteID.MatchString(words[1]):
		return Command{Verb: Forget, Text: words[1]}, true
	}
	return Command{Verb: Mistyped, Hint: forgetHint}, true
}
