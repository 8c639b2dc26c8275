package demo

import (
	"fmt"
	"regexp"

	"github.com/errand-bot/errand/jobs/model/modeltest"
)

const (
	issueTitle = "Splitting a bill loses cents"
	issueBody  = "`sh split.sh 1001 3` prints `333 333 333`, which is two cents short. The shares must add up to the bill."
)

// fix is one way to settle the issue.
type fix struct{ option, shares, code string }

var (
	spread = fix{
		option: "The first people pay one cent more each",
		shares: "334 334 333",
		code:   "[ \"$person\" -le $((total % people)) ] && share=$((share + 1))",
	}
	lastPays = fix{
		option: "The last person pays all that is left over",
		shares: "333 333 335",
		code:   "[ \"$person\" -eq \"$people\" ] && share=$((share + total % people))",
	}
	choosesLast = regexp.MustCompile(`(?is)replied:.{0,200}\blast\b`)
)

// script plays the model. It follows the maintainer's answer, and nothing else that it is told.
func script(conversation modeltest.Conversation) modeltest.Reply {
	chosen := spread
	if choosesLast.MatchString(conversation.Text()) {
		chosen = lastPays
	}
	const (
		lastCase = `expect "one person" 1250 1 "1250"`
		division = "share=$((total / people))"
	)
	runTests := modeltest.Call("run_command", modeltest.Args{"name": "test"})
	return modeltest.Steps(
		modeltest.Bash("cat split.sh && sh split.sh 1001 3"),
		modeltest.Ask("When a bill does not divide evenly, who pays the cents that are left over?",
			spread.option+".", spread.option, lastPays.option),
		modeltest.EditFile("test/split_test.sh", lastCase, fmt.Sprintf("%s\nexpect \"no cent is lost\" 1001 3 %q", lastCase, chosen.shares)).
			And(runTests),
		modeltest.EditFile("split.sh", division, division+"\n\t"+chosen.code).And(runTests),
		modeltest.Finish("Make the shares add up to the bill",
			"Integer division dropped the remainder. "+chosen.option+", as you chose. A new test covers it."),
	)(conversation)
}
