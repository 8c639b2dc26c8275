# Makes .venv over a Python that has pytest if one does, so that nothing is downloaded without need.
# The arguments go to pip install.
set -e
needs=pytest
[ $# -eq 0 ] || needs='pytest, pip'
python=python3
for candidate in python3 /usr/bin/python3; do
  if "$candidate" -c "import $needs" 2>/dev/null; then python=$candidate; break; fi
done
"$python" -m venv --system-site-packages --without-pip .venv
for file in requirements.txt requirements[-_]dev.txt requirements[-_]test.txt dev-requirements.txt \
  test-requirements.txt requirements/dev.txt requirements/test.txt; do
  if grep -qsvE '^[[:space:]]*(#|$|pytest[[:space:]]*$)' "$file"; then set -- "$@" -r "$file"; fi
done
.venv/bin/python -c 'import pytest' 2>/dev/null || set -- "$@" pytest
[ $# -gt 0 ] || exit 0
.venv/bin/python -c 'import pip' 2>/dev/null || .venv/bin/python -m ensurepip
.venv/bin/python -m pip install --no-input "$@"
