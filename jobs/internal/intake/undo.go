package intake

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

const undoHint = "`/errand undo` takes a file's path, `job ID`, or `since` and a link to a comment, such as `/errand undo src/sum.go`."

var (
	undoArguments = regexp.MustCompile("^(?:(?i:file) (`[^`]+`|\\S+)|(`[^`]+`|\\S*[./]\\S+))? ?(?:(?i:job) (\\S+)|(?i:since) (\\S+))?$")
	commentLink   = regexp.MustCompile(`#(?:issuecomment|pullrequestreview)-(\d{1,18})\b`)
	jobID         = regexp.MustCompile(`^[a-z0-9]{12}$`)
)

// undo reads the first count words after the verb, in their own letter case. A sentence is work for the agent.
func undo(line string, count int) Command {
	words := strings.Fields(line)
	for len(words) > 0 && !strings.Contains(strings.ToLower(words[0]), string(Undo)) {
		words = words[1:]
	}
	written := strings.TrimRight(strings.Join(words[min(1, len(words)):min(1+count, len(words))], " "), ",.!")
	parts := undoArguments.FindStringSubmatch(written)
	switch {
	case parts == nil && count == 1 && strings.Contains(" file job since ", " "+strings.ToLower(written)+" "):
		return Command{Verb: Mistyped, Hint: undoHint}
	case parts == nil:
		return Command{Verb: Work}
	}
	undone := job.Undo{Path: strings.Trim(parts[1]+parts[2], "`"), Job: strings.Trim(parts[3], "`")}
	if link := commentLink.FindStringSubmatch(parts[4]); link != nil {
		undone.SinceComment, _ = strconv.ParseInt(link[1], 10, 64)
	} else if number, err := strconv.Atoi(parts[4]); err == nil && number > 0 {
		undone.Since = number
	} else if parts[4] != "" || (undone.Job != "" && !jobID.MatchString(undone.Job)) || strings.Contains(undone.Path, "://") {
		return Command{Verb: Mistyped, Hint: undoHint}
	}
	return Command{Verb: Undo, Undo: undone}
}
