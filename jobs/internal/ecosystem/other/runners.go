package other

import (
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

// reporter has prove and bats print TAP. The variable does so for Perl's make test, whose log is then read.
var reporter = ecosystem.Reporter{
	Before: "export HARNESS_VERBOSE=1",
	Shims: map[string]string{
		"prove": `for arg; do
  shift
  case $arg in -q | -Q | --quiet | --QUIET) ;; *) set -- "$@" "$arg" ;; esac
done
case " $* " in *" :: "*) ;; *) set -- "$@" --jobs=1 ;; esac
new_report tap
run_printing "$program" --verbose "$@"`,
		"bats": `case " $* " in *" -c "* | *" --count "* | *" -v "* | *" --version "* | *" -F "* | *" --formatter"* | *" -p "* | *" --pretty "*)
  exec "$program" "$@" ;;
esac
new_report tap
run_printing "$program" --tap "$@"`,
	},
}

func detectPerl(f ecosystem.Folder) *ecosystem.Project {
	if !f.HasFolder("t") || !f.Holds("t/**/*.t") || !f.HasFolder("lib") && !f.Has("Makefile.PL", "Build.PL", "cpanfile", "dist.ini") {
		return nil
	}
	return &ecosystem.Project{Test: &policy.Command{Run: []string{"prove", "--lib", "--recurse", "t"}}}
}
