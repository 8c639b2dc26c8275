# Builds the tests, so that each tree is compiled once for all its sandboxes. What does not compile is for the checks to report.
# The registry's crates are built once for all commits. A crate whose sources may lie in the repository is never kept.
kept=$HOME/.cache/errand-cargo$PWD
if [ -d "$kept" ] && [ ! -e target ]; then cp -a "$kept" target; fi
"$@" --no-run || exit 0
[ -d target/debug ] && [ -f Cargo.lock ] && ! grep -qs 'directory\|paths' .cargo/config .cargo/config.toml || exit 0
lock=$(cksum <Cargo.lock)
[ "$lock" != "$(cat "$kept/.errand-lock" 2>/dev/null)" ] || exit 0
crates=$(awk '$1 == "name" { gsub(/"/, "", $3); all[name = $3]++ } $1 == "source" && /(registry|sparse)\+/ { fetched[name]++ }
  END { for (name in all) if (all[name] == fetched[name]) print name }' Cargo.lock)
rm -rf "$kept" && mkdir -p "$kept" && cd target || exit 0
for crate in $crates; do
  for unit in debug/.fingerprint/"$crate"-????????????????; do
    [ ! -d "$unit" ] || ls -d "$unit" debug/build/"${unit##*/}" debug/deps/*-"${unit##*-}".* 2>/dev/null
  done
done | tar -cf - --format=posix -T - | tar -xf - -C "$kept"
# It travels with the downloads, which are not kept at all if they are too large.
if [ "$(du -sk "$kept" | cut -f1)" -gt 800000 ]; then rm -rf "$kept"/debug; fi
echo "$lock" >"$kept/.errand-lock"
