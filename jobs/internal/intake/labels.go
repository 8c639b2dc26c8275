package intake

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

// labelFamily is what repositories put before the sort of an issue, as in "kind/bug", "type: bug" and "C-bug".
var labelFamily = regexp.MustCompile(`^(?:type|kind|category|issue type|issue|is|t|c) `)

var labelKinds = map[string]job.Kind{
	"bug": job.Fix, "bugfix": job.Fix, "bug report": job.Fix, "confirmed bug": job.Fix, "defect": job.Fix, "regression": job.Fix, "crash": job.Fix,
	"enhancement": job.Enhance, "feature": job.Enhance, "feature request": job.Enhance, "new feature": job.Enhance, "feat": job.Enhance,
	"improvement": job.Enhance,
	"coverage":    job.Coverage, "test coverage": job.Coverage, "code coverage": job.Coverage,
	"security": job.Security, "vulnerability": job.Security, "security vulnerability": job.Security,
}

// labelledKind returns the kind that labels agree on, or "". Security goes before any other, since such a change waits
// for approval.
func labelledKind(labels ...string) job.Kind {
	var agreed job.Kind
	differ := false
	for _, label := range labels {
		// An emoji's name stands alone between colons, which "type::bug" does not.
		words := strings.Fields(notWords.ReplaceAllString(strings.ToLower(strings.ReplaceAll(label, "::", " ")), " "))
		kind := labelKinds[labelFamily.ReplaceAllString(strings.Join(words, " "), "")]
		if kind.Spec().Sensitive {
			return kind
		}
		agreed = cmp.Or(agreed, kind)
		differ = differ || kind != "" && kind != agreed
	}
	if differ {
		return ""
	}
	return agreed
}

// InferFromIssue is [InferChange] for an instruction on an issue that has a type and labels. Those say more than the
// wording of a title, unless that names a vulnerability or asks for tests, and less than the instruction.
func InferFromIssue(instruction, title, issueType string, labels []string) job.Kind {
	labelled, titled := labelledKind(labels...), InferChange(title)
	switch asked := suggestedChange(firstLine(instruction)); {
	case labelled.Spec().Sensitive && !namesKind.MatchString(firstLine(instruction)):
		return labelled // "fix this" makes it no less a vulnerability
	case asked != "":
		return asked
	case titled.Spec().Sensitive, titled.Spec().MeasuresCoverage:
		return titled
	case labelled.Spec().MeasuresCoverage:
		return labelled
	}
	return cmp.Or(labelledKind(issueType), labelled, titled)
}
