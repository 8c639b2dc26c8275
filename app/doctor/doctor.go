// Package doctor examines an installation, and says how to put right what it finds.
//
// [Examine] changes nothing on GitHub and spends nothing. [Live] writes to one repository. Neither stops at a
// failure: a check that depends on a failed one is reported as not tried.
package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/errand-bot/errand/app/config"
)

// Status is how a check came out.
type Status string

// A Warning is for what works, but is unsafe or will stop some jobs.
const (
	Passed   Status = "ok"
	Warning  Status = "warn"
	Failed   Status = "FAIL"
	NotTried Status = "not tried"
)

// Finding is the result of one check.
type Finding struct {
	Status  Status `json:"status"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	// Fix says what to do or, for a check that was not tried, how to try it. It is empty only for a pass.
	Fix string `json:"fix,omitempty"`
}

// Report is told of each finding as it is made.
type Report func(Finding)

func (r Report) pass(subject, format string, args ...any) {
	r(Finding{Status: Passed, Subject: subject, Detail: fmt.Sprintf(format, args...)})
}

func (r Report) warn(subject, detail, fix string) { r(Finding{Warning, subject, detail, fix}) }
func (r Report) fail(subject, detail, fix string) { r(Finding{Failed, subject, detail, fix}) }
func (r Report) skip(subject, detail, how string) { r(Finding{NotTried, subject, detail, how}) }

// failWith reports errors that hold their own fix, after a semicolon, one on each line.
func (r Report) failWith(subject string, err error, otherwise string) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		detail, fix, found := strings.Cut(line, "; ")
		if !found {
			fix = otherwise
		}
		r.fail(subject, detail, fix)
	}
}

// outcome reports a check that gave only an error: see failWith. Without one, passed is the detail.
func (r Report) outcome(subject string, err error, otherwise, passed string) {
	if err != nil {
		r.failWith(subject, err, otherwise)
	} else {
		r.pass(subject, "%s", passed)
	}
}

var quiet = slog.New(slog.DiscardHandler)

// Examine checks the settings that load gives, the machine, the model, the App, and the repositories that it is
// installed on. Any names in only, as "owner/name", narrow those down.
func Examine(ctx context.Context, load func() (*config.Config, error), only []string, report Report) {
	cfg, err := load()
	if err != nil {
		report.failWith("settings", err, "correct the file")
		report.skip("all else", "the settings say what to check", "correct them, and run this again")
		return
	}
	checkSettings(ctx, cfg, report)
	checkDisk(cfg, report)
	checkCluster(ctx, cfg, report)
	checkAzure(cfg, report)
	checkSandbox(ctx, cfg, report)
	checkProfiles(ctx, cfg, report)
	checkEnvironments(ctx, cfg, report)
	checkMCPServers(ctx, cfg, report)
	checkGitHub(ctx, cfg, only, report)
}
