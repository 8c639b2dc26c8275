package demo

import (
	"fmt"
	"strings"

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
)

// choose returns the fix that the maintainer picked, and the sentence that says why it is made. The server spells an
// option out with its number, so any other reply is one that a script cannot understand.
func choose(conversation string) (fix, string) {
	_, reply, replied := strings.Cut(conversation, " replied:")
	reply = strings.TrimLeft(reply, " \n>")
	for i, one := range []fix{spread, lastPays} {
		if strings.HasPrefix(reply, fmt.Sprintf("%d. %s", i+1, one.option)) {
			return one, one.option + ", as you chose."
		}
	}
	if replied {
		return spread, "Your answer was not followed, because the demo's scripted model understands only the two options. " +
			"It went on with its own assumption: " + spread.option + "."
	}
	return spread, spread.option + ", as was assumed."
}

// script plays the model. It follows the option that the maintainer picks, and nothing else that it is told.
func script(conversation modeltest.Conversation) modeltest.Reply {
	chosen, why := choose(conversation.Text())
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
			"Integer division dropped the remainder. "+why+" A new test covers it."),
	)(conversation)
}
