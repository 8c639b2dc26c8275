# Git's filter for files in Git LFS: sh STORE/filter smudge|clean. It swaps a pointer and its content where the store
# has that content, and passes anything else through. So an edited file reaches the server as it is, and is refused there.
set -eu
store=${0%/*}
given=$(mktemp "$store/tmp.XXXXXX")
trap 'rm -f "$given"' EXIT
cat >"$given"

if [ "$1" = smudge ]; then
	oid=$(head -c 200 "$given" | sed -n '2s/^oid sha256:\([0-9a-f]*\)$/\1/p')
else
	oid=$(sha256sum <"$given" | cut -c 1-64)
fi
object=$(printf '%s/objects/%.2s/%.2s/%s' "$store" "$oid" "${oid#??}" "$oid")

pointer() { printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n' "$oid" $(wc -c <"$object"); }

if [ -f "$object" ] && [ "$1" = clean ]; then
	pointer
elif [ -f "$object" ] && pointer | cmp -s - "$given"; then
	cat "$object"
else
	cat "$given"
fi
