package commitmsg

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLongProseIsWrappedAndNothingElse(t *testing.T) {
	words := func(count int) string { return strings.TrimSpace(strings.Repeat("abcdefgh ", count)) }
	subject := "fix(@acme/parser): " + words(9) + "\n\n"
	kept := "```\n" + words(12) + "\n```\n\n    " + words(12) + "\n\n| " + words(12) + " |\n\n" + words(9) + "\nend\n\nSee-also: " + words(12)
	address := "https://example.com/" + strings.Repeat("a", 80)
	for body, want := range map[string]string{
		kept:                              kept,
		words(17):                         words(8) + "\n" + words(8) + "\n" + words(1),
		words(10) + "\n" + words(2):       words(8) + "\n" + words(4),
		"- " + words(10) + "\n- next":     "- " + words(7) + "\n  " + words(3) + "\n- next",
		"See " + address + " too":         "See\n" + address + "\ntoo",
		strings.Repeat("直す", 25) + "。":    strings.Repeat("直す", 18) + "\n" + strings.Repeat("直す", 7) + "。",
		"Above\n\n---\n\nBelow":           "Above\n\n ---\n\nBelow",
		words(8) + " /deploy " + words(2): words(8) + "\n/\u200bdeploy " + words(2),
	} {
		assert.Equal(t, subject+want, Clean(subject+body))
	}
}

func TestTheAgentGivesNoCredit(t *testing.T) {
	const message = "Add\r\n\r\nIt adds.\r\n\r\nSigned-off-by: A <a@example.com>\r\nRefs: #4\r\nco-authored-by: B <b@example.com>"
	assert.True(t, SignedOff(message))
	assert.False(t, SignedOff("Explain the Signed-off-by: line"))
	assert.Equal(t, "Add\n\nIt adds.\n\nRefs: #4", Clean(message))
	assert.Equal(t, "Add", Clean("Add\n\nSigned-off-by: A <a@example.com>\n"))
}

func FuzzWrappingLosesNoWord(f *testing.F) {
	f.Add("1. " + strings.Repeat("word 語 ", 30) + "\nmore\n```\n---")
	f.Fuzz(func(t *testing.T, body string) {
		bare := strings.NewReplacer(" ", "", "\t", "", "\n", "")
		assert.Equal(t, bare.Replace(body), bare.Replace(wrap(body)))
	})
}
