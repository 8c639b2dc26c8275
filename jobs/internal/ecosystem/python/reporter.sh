export PYTHONPATH="$reporters/python${PYTHONPATH:+:$PYTHONPATH}"
python_sites() {
  for site in .venv/lib/python*/site-packages venv/lib/python*/site-packages "${VIRTUAL_ENV:-.venv}"/lib/python*/site-packages; do
    [ ! -d "$site" ] || printf '%s\n' "$site"
  done
}
python_sites | while IFS= read -r site; do
  printf '%s\nimport errand_reporter\n' "$reporters/python" >"$site/errand-reporter.pth"
done 2>/dev/null
