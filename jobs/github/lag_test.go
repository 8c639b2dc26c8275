package github

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichRefusalsOfAPullRequestMayBeLagOrALostBranch(t *testing.T) {
	for detail, want := range map[string][2]bool{
		`{"field": "head", "code": "invalid"}`:            {true, true},
		`{"field": "base", "code": "invalid"}`:            {false, true},
		`{"message": "No commits between main and work"}`: {true, false},
		`{"message": "Pull requests are switched off"}`:   {false, false},
	} {
		body := `{"message": "Validation Failed", "errors": [` + detail + `]}`
		refusal := replyError(&http.Response{StatusCode: http.StatusUnprocessableEntity, Body: io.NopCloser(strings.NewReader(body))})
		refusal.Op = opOpenPull
		assert.Equal(t, want, [2]bool{MayLag(refusal), LacksBranch(refusal)}, detail)
	}
}
