export PYTHONPATH="$reporters/python${PYTHONPATH:+:$PYTHONPATH}"
python_sites() {
  for site in .venv/lib/python*/site-packages venv/lib/python*/site-packages "${VIRTUAL_ENV:-.venv}"/lib/python*/site-packages; do
    [ ! -d "$site" ] || printf '%s\n' "$site"
  done
}
# Other commands may use the environment meanwhile, or after this one was killed. Only this one has the shims on its PATH.
python_sites | while IFS= read -r site; do
  printf 'import os, sys; "%s/bin" in os.environ.get("PATH", "") and (sys.path.append("%s/python"), __import__("errand_reporter"))\n' \
    "$reporters" "$reporters" >"$site/errand-reporter.pth"
done 2>/dev/null
