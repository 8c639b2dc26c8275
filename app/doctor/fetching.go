package doctor

import (
	"context"
	"os"
	"strings"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/version"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// checkFetching sees that the server can fetch the toolchains which a sandbox lacks, and that the sandbox could run
// them. It does not call the channel.
func checkFetching(ctx context.Context, cfg *config.Config, box runner, traits sandbox.Traits, report Report) {
	const subject = "toolchains"
	if !cfg.Sandbox.FetchToolchains || traits.Isolation == sandbox.IsolationNone {
		report.pass(subject, "none is fetched, so a repository that pins another version gets the sandbox's own, and is told")
		return
	}
	const orOff = ", or set sandbox.fetch_toolchains to false"
	printed, err := egress.Environment(os.Environ()).Ask(ctx, "micromamba", "create", "--help")
	if err != nil {
		report.warn(subject, err.Error()+", so only Go, pnpm and Yarn can be fetched", "put micromamba on the server's PATH"+orOff)
		return
	}
	if !strings.Contains(printed, "--skip-run-link-scripts") {
		report.warn(subject, "this micromamba cannot install a package without running its scripts, so Errand cannot use it",
			"update it with `micromamba self-update`"+orOff)
		return
	}
	glibc, err := versionInside(ctx, box, "getconf", "GNU_LIBC_VERSION")
	if err != nil || version.Find(glibc) == "" {
		report.warn(subject, "a sandbox on "+traits.Name+" shows no glibc, which conda-forge's programs need",
			"use an image or a machine that has glibc and getconf, such as Debian"+orOff)
		return
	}
	report.pass(subject, "those that a sandbox lacks are fetched with micromamba, for %s", glibc)
}
