package intake

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/spelling"
)

// Verb is what a command asks for.
type Verb string

// The verbs. All but the first two are typed as they are spelt here.
const (
	// Work is "/errand TEXT", or a bare "/errand", whose Text is empty.
	Work Verb = "work"
	// Mistyped is a near miss or a bad argument. It gets a hint and starts nothing.
	Mistyped Verb = "mistyped"

	Cancel   Verb = "cancel"
	Retry    Verb = "retry"
	Continue Verb = "continue"
	Check    Verb = "check"
	Allow    Verb = "allow"
	Budget   Verb = "budget"
	Undo     Verb = "undo"
	Status   Verb = "status"
	Help     Verb = "help"
)

// Command is a request made in a comment.
type Command struct {
	Verb    Verb
	Text    string   // with Work the instruction; otherwise whatever the lines below say
	Aside   string   // what the comment says above the command, and with Remember also below the note
	Host    string   // with Allow, in lower case
	USD     float64  // with Budget
	Profile string   // in lower case: the one that the command chooses, if any
	Undo    job.Undo // with Undo
	Hint    string   // with Mistyped: a sentence of Markdown that holds none of the comment's text
}

const (
	trigger      = "errand"
	maxBudgetUSD = 1_000_000
	allowHint    = "`/errand allow` takes one host name, such as `/errand allow example.com`."
	budgetHint   = "`/errand budget` takes an amount in US dollars, such as `/errand budget 25`."
)

var (
	verbs    = []Verb{Cancel, Retry, Continue, Check, Allow, Budget, Undo, Status, Help}
	synonyms = map[string]Verb{
		"stop": Cancel, "abort": Cancel, "resume": Continue, "rerun": Retry, "restart": Retry, "revert": Undo, "?": Help,
	}

	commandLine = regexp.MustCompile(`(?i)^(?:(?:hi|hey|hello|thanks)(?: \w+)?[,!.]\s+)?/([a-z]+)[:,.!]?(?:[\s\pZ]+(.*))?$`)
	// Words that leave "/errand cancel" a command.
	courtesy = regexp.MustCompile(`(?i)^please,? |(?:[ ,]+(?:please|pls|thanks|thank you|now|again|it|this|` +
		`(?:this|the) (?:job|run|pr)))*[ .!]*$`)
	// "/errand cancel, wrong issue" is a command with a remark; "/errand cancel requests at shutdown" is work.
	remarked = regexp.MustCompile(`(?i)^(cancel|retry|continue)(?:[,.;:!]|\s+[-–—]+|\s+because)\s+(.+)$`)
	hostName = regexp.MustCompile(`^(?:\*\.)?(?:[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z0-9-]{1,63}(?::\d{1,5})?$`)
	amount   = regexp.MustCompile(`^(?:\$|us\$|usd)? ?(\d{1,3}(?:,\d{3})+|\d+)(\.\d{1,2})? ?(?:\$|usd|dollars?)?$`)
	numeric  = regexp.MustCompile(`^(?:to )?[-+$€£]*\.?\d`)
)

// ParseCommand finds the first command in a comment. One in a quote, in code or in hidden text does not count.
// A mention of one of the App's names, self, stands for "/errand".
func ParseCommand(body string, self ...string) (command Command, found bool) {
	lines := commentLines(body)
	for i, l := range lines {
		parts := commandLine.FindStringSubmatch(spelledOut(lines[i:], self))
		if parts == nil || !l.own() {
			continue
		}
		name, rest := strings.ToLower(parts[1]), strings.TrimSpace(parts[2])
		switch joined, hasPrefix := strings.CutPrefix(name, trigger); {
		case name == trigger:
			command, isMemory := memoryCommand(rest, lines[i+1:])
			if !isMemory {
				profile, rest := cutProfile(rest)
				command = readCommand(rest, lines[i+1:])
				command.Profile = cmp.Or(profile, command.Profile)
			}
			command.Aside = strings.TrimSpace(aside(lines[:i]) + "\n\n" + command.Aside)
			return command, true
		case hasPrefix && slices.Contains(verbs, Verb(joined)):
			return didYouMean(Verb(joined)), true
		case spelling.Distance(name, trigger) == 1 && !found: // a real command further down still wins
			command, found = interpret(rest), true
			if command.Verb != Mistyped {
				command = didYouMean(command.Verb)
			}
		}
	}
	return command, found
}

// aside joins lines, unless they are only a greeting or thanks.
func aside(lines []line) string {
	if !slices.ContainsFunc(lines, func(l line) bool { return !l.blank() && !l.isPleasantry() }) {
		return ""
	}
	return join(lines)
}

// Whole is all that the comment says, but for the command's own words.
func (c Command) Whole() string { return c.AfterAside(c.Text) }

// AfterAside returns text below what the comment says above the command.
func (c Command) AfterAside(text string) string { return strings.TrimSpace(c.Aside + "\n\n" + text) }

// SaysMore reports whether the comment has words that are lost on a verb that passes none to the agent.
func (c Command) SaysMore() bool { return aside(splitLines(c.Whole())) != "" }

// readCommand reads what follows "/errand", on its line and below.
func readCommand(rest string, below []line) Command {
	if command, asks := askingCommand(rest, below); asks {
		return command
	}
	command := interpret(rest)
	if parts := remarked.FindStringSubmatch(rest); parts != nil && command.Verb == Work {
		return Command{Verb: Verb(strings.ToLower(parts[1])), Text: join(append([]line{{text: parts[2]}}, below...))}
	}
	if command.Verb == Work {
		below = append([]line{{text: rest}}, below...)
	}
	command.Text = join(below)
	return command
}

// interpret reads what follows "/errand" on its line.
func interpret(rest string) Command {
	words := strings.Fields(courtesy.ReplaceAllString(strings.ToLower(strings.ReplaceAll(rest, "`", "")), ""))
	if len(words) == 0 {
		return Command{Verb: Work}
	}
	first, arguments := words[0], words[1:]
	if first != "?" {
		first = strings.Trim(first, "-?:")
	}
	verb, exact := nearestVerb(first)
	command := Command{Verb: verb}
	switch {
	case verb == Allow:
		command = allow(arguments)
	case verb == Budget:
		command = budget(arguments)
	case verb == Undo && exact && len(arguments) > 0:
		command = undo(rest, len(arguments))
	case verb == "" || len(arguments) > 0:
		return Command{Verb: Work}
	}
	if exact || command.Verb == Work {
		return command
	}
	if command.Verb == Mistyped && len(arguments) > 0 { // two things would be wrong, so it is likelier a sentence
		return Command{Verb: Work}
	}
	return didYouMean(verb)
}

func allow(arguments []string) Command {
	switch {
	case len(arguments) == 1 && hostName.MatchString(arguments[0]):
		return Command{Verb: Allow, Host: arguments[0]}
	case len(arguments) > 1 && slices.ContainsFunc(arguments, func(word string) bool {
		return word != "and" && !strings.Contains(word, ".")
	}):
		return Command{Verb: Work} // "allow empty names in the parser"
	}
	return Command{Verb: Mistyped, Hint: allowHint}
}

func budget(arguments []string) Command {
	written := strings.Join(arguments, " ")
	if parts := amount.FindStringSubmatch(written); parts != nil {
		usd, err := strconv.ParseFloat(strings.ReplaceAll(parts[1], ",", "")+parts[2], 64)
		if err == nil && usd > 0 && usd <= maxBudgetUSD {
			return Command{Verb: Budget, USD: usd}
		}
	}
	if len(arguments) > 1 && !numeric.MatchString(written) {
		return Command{Verb: Work} // "budget totals are rounded wrongly"
	}
	return Command{Verb: Mistyped, Hint: budgetHint}
}

func didYouMean(verb Verb) Command {
	usage := map[Verb]string{Work: "", Allow: " allow HOST", Budget: " budget USD"}
	written, special := usage[verb]
	if !special {
		written = " " + string(verb)
	}
	return Command{Verb: Mistyped, Hint: "Did you mean `/errand" + written + "`?"}
}

// nearestVerb returns the verb that word is, or is a slip for, or "".
func nearestVerb(word string) (verb Verb, exact bool) {
	for _, verb := range verbs {
		if slips := spelling.Distance(word, string(verb)); slips <= 1 || slips == 2 && len(verb) > 5 && word[0] == verb[0] {
			return verb, slips == 0
		}
	}
	return synonyms[word], false
}
