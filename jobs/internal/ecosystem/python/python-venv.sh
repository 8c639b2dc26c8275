# Makes .venv over a Python that has pytest if one does, so that nothing is downloaded without need.
# The arguments go to pip install. --try-project installs the project too, if it can be built.
set -e
runner=pytest project=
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
[ $# -eq 0 ] || .venv/bin/python -m pip install --no-input "$@"
[ -z "$project" ] || .venv/bin/python -m pip install --no-input --retries 1 -e . ||
  echo 'The project could not be installed. Its tests will import it from the tree.'
