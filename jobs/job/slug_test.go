package job

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASlugIsReadableInAnyScript(t *testing.T) {
	for title, want := range map[string]string{
		"[Bug] `sum` doesn't add ../@{1}.lock":                 "bug-sum-doesnt-add-1-lock",
		"Größe für Łódź, Tiếng Việt":                           "grosse-fur-lodz-tieng-viet",
		"Сбой при сложении":                                    "сбой-при-сложении",
		"ＡＰＩのバグ：合計が違う":                                         "apiのバグ-合計が違う",
		"합계 오류\u3164\u202e":                                    "합계-오류",
		"योग गलत है":                                           "योग-गलत-है",
		"⚠️ 🎉":                                                 "work",
		"The mean of two numbers is wrong whenever one is odd": "the-mean-of-two-numbers-is-wrong",
		strings.Repeat("題", 70):                                strings.Repeat("題", 20),
	} {
		assert.Equal(t, want, Slug(title))
	}
}
