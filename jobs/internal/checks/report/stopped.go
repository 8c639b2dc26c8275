package report

import (
	"bytes"
	"regexp"
)

// tailBytes is how far from the end of a log a runner's last words are looked for.
const tailBytes = 16 << 10

var (
	pytestStopped = regexp.MustCompile(`(?m)^!+ ((?:stopping after|Interrupted|KeyboardInterrupt|_pytest\.outcomes\.Exit|xdist\.).*?) !+\r?$`)
	cargoFailed   = regexp.MustCompile(`(?m)^error: test failed, to rerun`)
	cargoWentOn   = regexp.MustCompile(`(?m)^error: \d+ targets? failed`)
)

// StoppedEarly returns what a runner's log says of having stopped before its last test, which its report does not show.
func StoppedEarly(log []byte) string {
	log = colour.ReplaceAll(log[max(0, len(log)-tailBytes):], nil)
	if m := pytestStopped.FindSubmatch(log); m != nil {
		return short("pytest stopped early: " + string(bytes.ToValidUTF8(m[1], nil)))
	}
	if cargoFailed.Match(log) && !cargoWentOn.Match(log) {
		return "cargo stopped at the first binary that failed; add --no-fail-fast"
	}
	return ""
}
