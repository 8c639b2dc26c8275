# Looks after the caches in the home folder, where it runs: sh -c SCRIPT errand OPERATION FOLDER...

# survey WORKTREE FOLDER...: prints the number of downloads, "includes" or "plain", and the folders that exist.
survey() {
	worktree=$1 kind=plain
	shift
	for dir; do
		[ ! -d "$dir" ] || [ "$dir" = .cache/go-build ] || find "$dir" -type f
	done | wc -l
	if [ -d .cache/go-build ] && may_include "$worktree"; then kind=includes; fi
	echo "$kind"
	for dir; do
		[ ! -d "$dir" ] || echo "$dir"
	done
}

# Go's build cache knows only the files in a package's own folder. Through cgo, SWIG or assembly it can use others.
may_include() {
	git -C "$1" grep -qE '^[[:space:]]*(import[[:space:](]*)?"C"' -- '*.go'
	[ $? = 1 ] || return 0
	git -C "$1" grep -qE '^[[:space:]]*(#[[:space:]]*include.*"[^"]*/|%module)' -- '*.s' '*.swig' '*.swigcxx'
	[ $? != 1 ]
}

# noted FOLDER NOTE GREP-FLAG PATTERN: prints the folders whose note grep chooses.
noted() { [ ! -d "$1" ] || find "$1" -name "$2" -exec grep "$3" "$4" {} + | sed 's|/[^/]*$||'; }

# Some package managers file what they built from the project itself among their downloads, under a name that stays the
# same when the sources change. Of those caches, only what is noted as fetched is printed.
fetched() {
	case $1 in
	.m2/repository)
		noted "$1" _remote.repositories -L '>=$'
		find "$1" -name 'maven-metadata-*.xml' ! -name maven-metadata-local.xml
		;;
	.nuget/packages) noted "$1" .nupkg.metadata -l '"source": *"http' ;;
	.cache/pip)
		find "$1" -mindepth 1 -maxdepth 1 ! -name wheels
		noted "$1/wheels" origin.json -l '"url": *"http'
		;;
	.cache/uv)
		find "$1" -mindepth 1 -maxdepth 1 ! -type d
		find "$1" -mindepth 2 -maxdepth 2 ! -name path ! -name editable
		;;
	*) echo "$1" ;;
	esac
}

# pack FOLDER...: prints an archive. It ends the life of Go's cached test results, as go clean -testcache does.
pack() {
	[ ! -d .cache/go-build ] || echo "$(date +%s)999999999" >.cache/go-build/testexpire.txt || exit
	for dir; do fetched "$dir"; done | tar -cf - -T -
}

"$@"
