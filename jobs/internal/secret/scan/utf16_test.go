package scan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/textfile"
)

func TestASecretIsFoundInUTF16(t *testing.T) {
	known := redact.New()
	known.Add("the-server-own-value")
	for _, mark := range []string{"\xff\xfe", "\xfe\xff"} {
		saved := textfile.EncodingOf([]byte(mark)).Encode("$a = 1\r\n$key = 'the-server-own-value'\r\n")
		assert.Equal(t, []Finding{{KnownRule, "deploy.ps1", 2}}, New(known).ScanChange("deploy.ps1", nil, saved))
		assert.NotEmpty(t, New(known).ScanChange("blob", nil, []byte(mark+"the-server-own-value")))
	}
}
