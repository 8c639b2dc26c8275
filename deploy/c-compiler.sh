#!/bin/sh
# Prints a C compiler that can link a static Linux program for an architecture (default: Go's), or nothing.
# The code graph's tree-sitter parsers need one. The program must be static, because it also runs in sandboxes whose C
# library is another.
set -eu
arch=${1:-$(go env GOARCH)}
[ "$(go env GOHOSTOS)" = linux ] || exit 0
case $arch in
"$(go env GOHOSTARCH)") compiler=$(go env CC) ;;
amd64) compiler=x86_64-linux-gnu-gcc ;;
arm64) compiler=aarch64-linux-gnu-gcc ;;
*) exit 0 ;;
esac
# CC may hold several words.
# shellcheck disable=SC2086
if printf '#include <pthread.h>\nint main(void) { return !pthread_self(); }\n' |
	$compiler -static -pthread -x c -o /dev/null - 2>/dev/null; then
	echo "$compiler"
fi
