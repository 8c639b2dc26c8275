# Makes cargo test name each binary and each test, and go on after one that fails.
toolchain=
case ${1:-} in +*) toolchain=$1 && shift ;; esac
case "${1:-} $* " in
*" --no-run "* | *" --list "* | *" --help "*) exec "$program" $toolchain "$@" ;;
"test "* | "t "*) shift ;;
*) exec "$program" $toolchain "$@" ;;
esac
for arg; do
  shift
  case $arg in -q | --quiet | -v | -vv | --verbose | --no-fail-fast) ;; *) set -- "$@" "$arg" ;; esac
done
if [ -n "$names" ]; then
  case " $* " in *" -- "*) ;; *) set -f && set -- "$@" -- $(printf %s "$names" | tr '(|)' '   ') ;; esac
fi
export CARGO_TERM_VERBOSE=false CARGO_TERM_QUIET=false
new_report cargo-test
run_printing both_streams "$program" $toolchain test --no-fail-fast "$@"
