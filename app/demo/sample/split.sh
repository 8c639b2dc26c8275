#!/bin/sh
# Usage: split.sh CENTS PEOPLE
# Prints each person's share of a bill, in cents.
total=$1
people=$2

shares=
person=1
while [ "$person" -le "$people" ]; do
	share=$((total / people))
	shares="$shares $share"
	person=$((person + 1))
done
echo $shares
