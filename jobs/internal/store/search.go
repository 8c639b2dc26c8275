package store

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

// operatorsName is what the pages call [job.Operator]. No login has a space.
const operatorsName = "the operator"

// searched is the text of a job in which words are looked for. The job's id comes first.
const searched = `(j.search || ' ' || CASE WHEN j.requester = '` + job.Operator + `' THEN '` + operatorsName + `' ELSE j.requester END)`

var (
	likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)
	// numbered matches #12, owner/name#12, and the address of an issue or a pull request.
	numbered = regexp.MustCompile(`^(?:(?:.*/)?([^/#]+/[^/#]+))?(?:#|/pull/|/issues/)(\d+)(?:[/#?].*)?$`)
)

// actor is a person's name as it is compared, whether it is given as it is stored or as it is shown.
func actor(name string) string {
	name = folded(name)
	if name == operatorsName {
		return job.Operator
	}
	return name
}

// matching returns the SQL condition for one folded word of a search. Arg adds a parameter to the statement.
func matching(word string, arg func(any) string) string {
	like := func(before, text, after string) string {
		return searched + ` LIKE ` + arg(before+likeEscaper.Replace(text)+after) + ` ESCAPE '\'`
	}
	repository, digits := "", word
	place := numbered.FindStringSubmatch(word)
	if place != nil {
		repository, digits = place[1], place[2]
	}
	number, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return like("%", strings.TrimPrefix(word, "@"), "%")
	}
	// A thread remembers only its latest pull request, so the number is looked for among all that it has opened.
	opened := `SELECT 1 FROM jobs opener JOIN pulls p ON p.job_id = opener.id WHERE opener.thread_id = j.thread_id AND p.number = ` + arg(int64(number))
	if repository != "" {
		opened += ` AND lower(p.repo) = ` + arg(repository)
	}
	if place == nil {
		return `(` + like("% %", digits, "%") + ` OR EXISTS (` + opened + `))` // an id's random digits do not count
	}
	return `(` + like("%", repository+"#"+digits, " %") + ` OR EXISTS (` + opened + `))`
}
