#!/bin/sh
# Prints its results as TAP.
count=0
failed=0

expect() {
	count=$((count + 1))
	got=$(sh split.sh "$2" "$3")
	if [ "$got" = "$4" ]; then
		echo "ok $count - $1"
	else
		echo "not ok $count - $1"
		echo "# got $got, want $4"
		failed=1
	fi
}

expect "an even bill" 900 3 "300 300 300"
expect "one person" 1250 1 "1250"

echo "1..$count"
exit $failed
