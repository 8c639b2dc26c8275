package description

import (
	"regexp"
	"strings"
)

// Pull requests from before the marks are still open. Errand has no record of what it wrote in them, so these
// patterns have the shape of every paragraph that it could have, and must not follow today's templates.
var (
	unmarkedStart = regexp.MustCompile(`(?m)^> \[!CAUTION\]\n> Not ready to merge\. This would be a draft.*$|^` + unmarkedHeadline + `$`)
	unmarkedProof = regexp.MustCompile(`(?m)^<sub>(?:\[Signed proof\]\(|The signed proof of ).*</sub>$`)

	unmarkedParagraph = regexp.MustCompile(`(?m)^(?:` + strings.Join([]string{
		unmarkedHeadline,
		`> \[!CAUTION\]\n> Not ready to merge\. This would be a draft.*`,
		`> \[!IMPORTANT\]\n> (?:Nobody answered in time, so Errand assumed|\S+ let Errand go on with its assumption): .*`,
		`> \[!WARNING\]\n> .* can be merged into with no review by a person\..*`,
		`\*\*Changed expectations\.\*\* Read these first.*`,
		"(?:`|<code>).*\n\n```+diff\n(?:[^`\n].*\n|\n)*```+",
		`The proof has the rest\.`,
		`\| \| Base \| Head \|\n\|---\|---\|---\|`,
		"\\| (?:↳ )?(?:`|<code>).* \\| .* \\| .* \\|",
		`\| and \d+ more \| \| \|`,
		`- \*\*(?:Coverage|Findings .*):\*\* .* before, .* after`,
		`\*\*(?:Also failing on the base|No test notices the loss of|Artifacts in the proof|A skill was left out):\*\* .*`,
		`\*\*(?:Findings|Settled on the way|Not proved)\*\*(?:\n(?:\n- .*)+)?`,
	}, "|") + `)$`)
)

const (
	unmarkedHeadline = `### (?:✅ Proven|❌ Failed|⚠️ Unverified|☑️ Checked|⚠️ Checked, but not ready): .*`
	unmarkedEnd      = "\n**In the agent's words**"
)

// unmarkedBlock returns the lines of a description from before the marks that now belong in the block: the verdict
// and the evidence at its top, and the link to the proof at its foot.
func unmarkedBlock(text string) []string {
	start, link := unmarkedStart.FindStringIndex(text), unmarkedProof.FindString(text)
	if start == nil && link == "" {
		return nil
	}
	if start != nil {
		text = text[start[0]:]
	}
	evidence, _, _ := strings.Cut(text, unmarkedEnd)
	return split(strings.Join(append(unmarkedParagraph.FindAllString(evidence, -1), link), "\n"))
}
