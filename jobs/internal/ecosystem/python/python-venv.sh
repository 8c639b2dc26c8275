# Makes .venv over a Python that has pytest if one does, so that nothing is downloaded without need.
# The arguments go to pip install. --try-project installs the project too, if it can be built.
# With --what-builds, a requirement that is named here and does not compile is left out: tests may not need it.
set -e
runner=pytest project= lenient=
[ "${1:-}" != --what-builds ] || { lenient=1; shift; }
[ "${1:-}" != --without-pytest ] || { runner=sys; shift; }
[ "${1:-}" != --try-project ] || { project=.; shift; }
needs=$runner
[ $# -eq 0 ] && [ -z "$project" ] || needs="$runner, pip"
python=python3
release='import sys; print(sys.version_info[:2])'
if ! python3 -c "import $needs" 2>/dev/null && /usr/bin/python3 -c "import $needs" 2>/dev/null &&
  [ "$(python3 -c "$release")" = "$(/usr/bin/python3 -c "$release")" ]; then
  python=/usr/bin/python3
fi
"$python" -m venv --system-site-packages --without-pip .venv
.venv/bin/python -c "import $runner" 2>/dev/null || set -- "$@" pytest
[ $# -gt 0 ] || [ -n "$project" ] || exit 0
.venv/bin/python -c 'import pip' 2>/dev/null || .venv/bin/python -m ensurepip
if [ $# -gt 0 ] && ! .venv/bin/python -m pip install --no-input "$@"; then
  [ -n "$lenient" ] || exit 1
  last=
  for arg; do
    shift
    case $last$arg in
    -*) ;;
    *) if .venv/bin/python -m pip wheel --no-input --no-deps -w "$(mktemp -d)" "$arg" 2>&1 | grep -q subprocess-exited-with-error; then
      echo "$arg does not compile here, and is left out."
      continue
    fi ;;
    esac
    case $arg in -*) last=$arg ;; *) last= ;; esac
    set -- "$@" "$arg"
  done
  [ $# -eq 0 ] || .venv/bin/python -m pip install --no-input "$@"
fi
[ -z "$project" ] || .venv/bin/python -m pip install --no-input --retries 1 -e . ||
  echo 'The project could not be installed. Its tests will import it from the tree.'
