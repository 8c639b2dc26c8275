# The sandbox's side of a Worktree: sh -c SCRIPT errand FOLDER STATE OPERATION ARGUMENTS.
#
# STATE is a git directory of Errand's own. It holds the objects that the server sent and an index for captures, so
# that nothing here depends on the agent's .git, which only borrows from it. All of this runs inside the sandbox, and
# the server trusts none of it.
set -eu
dir=$1 state=$2
shift 2
unset GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_CONFIG_PARAMETERS
export GIT_DIR="$state" GIT_WORK_TREE="$dir" GIT_SHALLOW_FILE="$state/shallow"
[ -d "$dir" ] || mkdir -p "$dir"
cd "$dir"

no_objects=70
# given_refs lists the refs that the agent's .git has from the remote, as packed-refs would.
given_refs=.git/errand-refs

# Writes the files that make STATE a repository, over anything that was planted there.
open_state() {
	rm -rf "$state/config" "$state/HEAD" "$state/info/attributes" "$state/objects/info/alternates" \
		"$state"/*.lock "$state/tmp"
	mkdir -p "$state/objects/info" "$state/objects/pack" "$state/refs" "$state/info" "$state/borrowed" "$state/tmp/agent"
	echo 'ref: refs/heads/none' >"$state/HEAD"
	printf '[core]\nrepositoryformatversion = 0\nfilemode = true\n' >"$state/config"
	lfs_config >>"$state/config"
	printf '%s\n' "$ERRAND_MIRROR" >"$state/objects/info/alternates"
	if [ -f "$state/overrides" ]; then cp "$state/overrides" "$state/info/attributes"; fi
	if [ -f .git/info/exclude ]; then cp .git/info/exclude "$state/tmp/exclude"; fi
}

# With git-lfs installed, its own filter is used, and finds the same store.
lfs_config() {
	[ -f "$state/lfs/filter" ] || return 0
	printf '[filter "lfs"]\nsmudge = sh %s/filter smudge\nclean = sh %s/filter clean\n[lfs]\nstorage = %s\n' "$state/lfs" "$state/lfs" "$state/lfs"
}

has() { git cat-file -e "$1^{commit}" 2>/dev/null; }

# Makes a view of the agent's refs, objects and index without its config and hooks.
open_agent() {
	[ -f .git/HEAD ] || return 1
	set -- "$dir/.git/refs" "$dir/.git/objects"
	if [ -d .git/logs ]; then set -- "$@" "$dir/.git/logs"; fi
	for name in packed-refs index; do
		if [ -f ".git/$name" ]; then set -- "$@" "$dir/.git/$name"; fi
	done
	ln -s "$@" "$state/tmp/agent/" || return 1
	if [ -f .git/MERGE_HEAD ]; then set -- .git/MERGE_HEAD; else set --; fi
	cp .git/HEAD "$@" "$state/tmp/agent/"
}

agent() { GIT_DIR="$state/tmp/agent" GIT_ALTERNATE_OBJECT_DIRECTORIES="$state/objects" git "$@"; }

# Prints the commit that one of the agent's refs names, after copying its history into STATE.
adopt() {
	id=$(agent rev-parse -q --verify "$1^{commit}" 2>/dev/null) || return 1
	if [ "$id" != "$last_head" ] && ! has "$id"; then
		printf '%s\n^%s\n^%s\n' "$id" "$start" "$last_head" | agent pack-objects -q --revs --stdout |
			git index-pack --stdin >/dev/null || return 1
	fi
	echo "$id"
}

# Follows the agent's git rm --cached and git add --force.
follow_index() {
	[ -f "$state/tmp/agent/index" ] || return 0
	agent diff-index --cached --name-only --diff-filter=D "$head" >"$state/tmp/dropped" || true
	agent diff-index --cached --name-only --diff-filter=A "$head" >"$state/tmp/forced" || true
	[ -s "$state/tmp/dropped" ] || [ -s "$state/tmp/forced" ] || return 0
	indexed=-
	git update-index --force-remove --stdin <"$state/tmp/dropped"
	git update-index --add --remove --replace --stdin <"$state/tmp/forced" 2>/dev/null || true
	# One that is missing just now, as after make clean, must be looked for again by the next capture.
	[ "$(git ls-files | grep -cFx -f "$state/tmp/forced")" = "$(grep -c '' "$state/tmp/forced")" ] || paths=-
}

# git add would record a nested repository as a gitlink and lose its files. It enters one that has an entry in the
# index, so each gets a placeholder, which the add then drops.
open_nested() {
	for _ in 1 2 3 4 5 6 7 8; do
		git ls-files --others --exclude-standard | sed -n 's|/\("*\)$|/.errand-placeholder\1|p' >"$state/tmp/nested"
		[ -s "$state/tmp/nested" ] || return 0
		while IFS= read -r path; do
			printf '100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391\t%s\n' "$path"
		done <"$state/tmp/nested" | git update-index --index-info
	done
}

# Reads lines of git diff-tree, and for each that set-up recorded too puts one side (before or after) in the index.
take_side() {
	grep -Fx -f "$state/setup-edits" | while read -r after_mode before_mode after_id before_id _ path; do
		if [ "$1" = before ]; then
			printf '%s %s\t%s\n' "$before_mode" "$before_id" "$path"
		else
			printf '%s %s\t%s\n' "${after_mode#:}" "$after_id" "$path"
		fi
	done | git update-index --index-info
}

# Rewriting the index of a large repository is slow, so STATE/indexed says what it holds: a tree, or "-" if it is more
# than that, and the agent's HEAD and index if it tracks the same paths as they do. Captures work in a copy.
recall_index() {
	{ [ -f "$state/index" ] && read -r indexed tracked <"$state/indexed"; } 2>/dev/null || indexed=- tracked=
}

note_index() { echo "$indexed ${1-}" >"$state/indexed"; }

agent_paths() { echo "$head" $([ ! -f .git/index ] || cksum .git/index); }

# read_tree TREE [-u] resets the index, keeping what it knows of unchanged files unless it is damaged.
read_tree() {
	rm -rf "$state/indexed" "$state/copied"
	git read-tree --reset ${2-} "$1" 2>/dev/null || { rm -rf "$state/index" && git read-tree --reset ${2-} "$1"; } || return
	indexed=$1
}

# Makes the index track the paths that a capture starts from.
track_paths() {
	if [ "$source" = agent ]; then
		read_tree "$head_tree" && follow_index
	else
		read_tree "$last_tree"
	fi && note_index "$paths"
}

# Git reads a file in full while its time is unlike the index's note of it, or as recent as the index itself.
refresh_index() {
	{ read -r since <"$state/stale"; } 2>/dev/null && [ "$(date +%s)" -gt $((since + 1)) ] || return 0
	rm "$state/stale"
	git update-index -q --refresh --force-write-index || true
}

# list_changes OPTIONS [PATH...] looks, both at once, for new files that are not ignored and tracked ones that may differ.
list_changes() {
	options=$1
	shift
	git ls-files --others --exclude-standard $options -- "$@" >"$state/tmp/new" &
	git diff-files --name-only --ignore-submodules=dirty -- "$@" >"$state/tmp/changed" || { wait && return 1; }
	wait $!
}

# Sets tree to that of the files. It touches only those that differ, and fails on anything out of the ordinary.
add_changes() {
	recall_index
	[ "$tracked" = "$paths" ] || track_paths || return
	refresh_index
	list_changes '' || return
	if [ ! -s "$state/tmp/new" ] && [ ! -s "$state/tmp/changed" ] && [ ! -s "$state/setup-edits" ] && [ "$indexed" != - ]; then
		tree=$indexed
		return
	fi
	! grep -q '/"*$' "$state/tmp/new" || return
	cat "$state/tmp/new" >>"$state/tmp/changed"
	listed=$(cksum <"$state/tmp/changed")
	[ "${listed#* }" -lt 16384 ] || echo 0 >"$state/stale"
	if ! { [ -f "$state/copy" ] && read -r copied <"$state/copied" && [ "$copied" = "$listed" ]; }; then
		copy_index && echo "$listed" >"$state/copied" || return
	fi
	export GIT_INDEX_FILE="$state/copy"
	git update-index --add --remove --replace --stdin <"$state/tmp/changed" && tree=$(git write-tree)
}

copy_index() { rm -rf "$state/copied" "$state/copy" && cp -p "$state/index" "$state/copy"; }

add_everything() {
	unset GIT_INDEX_FILE
	track_paths
	copy_index
	export GIT_INDEX_FILE="$state/copy"
	open_nested
	git add --all 2>/dev/null || { chmod -R u+rX . && open_nested && git add --all; }
	tree=$(git write-tree)
}

# present COMMIT...: prints those that are here. Standard input lists where a shallow history ends.
present() {
	cat >"$state/shallow"
	[ -s "$state/shallow" ] || rm "$state/shallow"
	if [ -f "$state/ready" ]; then echo ready; fi
	if { read -r given <"$state/given"; } 2>/dev/null; then echo "given:$given"; fi
	if { read -r _ digest <"$state/overrides"; } 2>/dev/null; then echo "overrides:$digest"; fi
	if [ -f "$state/clean" ]; then
		if read -r boot at <"$state/clean" && [ "$boot" = "$(this_boot)" ] && [ -f .git/HEAD ]; then echo "$at"; fi
		rm "$state/clean"
	fi
	for id; do
		if has "$id"; then echo "$id"; fi
	done
}

# mark_clean NAME notes that the worktree is left as it was just captured, for the next "present" alone to print. A loss of
# power could empty its files, so the note ends with the boot.
mark_clean() { if boot=$(this_boot) && [ -n "$boot" ]; then echo "$boot $1" >"$state/clean"; fi; }

this_boot() { { read -r id </proc/sys/kernel/random/boot_id; } 2>/dev/null && echo "$id"; }

receive() { git index-pack --stdin >/dev/null; }

# lacking_lfs prints those of the objects on standard input that are not in the store.
lacking_lfs() { while read -r name; do [ -f "$state/lfs/filter" ] && [ -f "$state/lfs/$name" ] || echo "$name"; done; }

# receive_lfs FILTER: standard input has an archive of objects. The filter comes last, since it vouches for them.
receive_lfs() {
	rm -rf "$state/lfs/filter"
	mkdir -p "$state/lfs"
	tar -xmf - -C "$state/lfs"
	printf '%s' "$1" >"$state/lfs/filter"
}

# stale_modules PATH COMMIT...: prints the number of each that is at no commit or another. The commit "-" takes back
# what was given, and leaves what set-up fetched for itself.
stale_modules() {
	n=0
	while [ $# -gt 0 ]; do
		{ read -r at <"./$1/.git/errand-commit"; } 2>/dev/null || at=
		if [ "$2" = - ] && [ -n "$at" ]; then
			empty_folder "./$1"
		elif [ "$at" != "$2" ]; then
			echo $n
		fi
		n=$((n + 1))
		shift 2
	done
}

empty_folder() { { rm -rf "$1" 2>/dev/null || { chmod -R u+rwX "$1" && rm -rf "$1"; }; } && mkdir -p "$1"; }

# receive_module PATH COMMIT: standard input has a pack of that commit alone.
receive_module() {
	empty_folder "./$1"
	cd "./$1"
	export GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD" GIT_SHALLOW_FILE="$PWD/.git/shallow"
	mkdir -p .git/objects/pack .git/refs
	printf '[core]\nrepositoryformatversion = 0\nfilemode = true\n' >.git/config
	echo "$2" >.git/HEAD
	echo "$2" >.git/shallow
	receive
	git read-tree --reset -u "$2"
	echo "$2" >.git/errand-commit
}

# forget drops every commit, for a worktree whose history may hold some that it must not. The index stays, so that the
# next restore knows which files to remove.
forget() { rm -rf .git "$state/objects" "$state/borrowed" "$state/lfs" "$state/ready" "$state/given" "$state/indexed" "$state/copied"; }

# override [reread]: standard input has attributes that outrank the repository's own, for the agent's git too.
override() {
	if [ -f "$state/overrides" ] && [ -f .git/info/attributes ]; then
		grep -aFxv -f "$state/overrides" .git/info/attributes >"$state/tmp/others" || true
		cat "$state/tmp/others" >.git/info/attributes
	fi
	rm -rf "$state/overrides" "$state/copied"
	cat >"$state/overrides"
	if [ -d .git/info ]; then add_patterns "$state/overrides" .git/info/attributes; fi
	if [ $# -gt 0 ]; then rm -rf "$state/index" "$state/indexed"; fi
}

# commit_files START HEAD TREE [MERGING], from the last checkpoint: prints the source of HEAD, then the new checkpoint.
commit_files() {
	start=$1 last_head=$2 last_tree=$3
	has "$start" && { [ "$last_head" = "$start" ] || has "$last_head"; } || exit $no_objects
	if open_agent && head=$(adopt HEAD); then
		source=agent merging= paths=$(agent_paths)
		[ ! -f .git/MERGE_HEAD ] || merging=$(adopt MERGE_HEAD) || merging=
		[ "$merging" != "$head" ] || merging=
	else
		source=last head=$last_head merging=${4-} paths=$last_tree
		git cat-file -e "$last_tree" || exit $no_objects
	fi
	head_tree=$(git rev-parse "$head^{tree}")
	add_changes 2>/dev/null || add_everything
	if [ -s "$state/setup-edits" ]; then
		git diff-tree -r "$tree" "$head" | take_side before
		tree=$(git write-tree)
	fi
	commit=$head
	if [ -n "$merging" ] || [ "$tree" != "$head_tree" ]; then
		commit=$(git commit-tree -m 'Work in progress' -p "$head" ${merging:+-p "$merging"} "$tree")
	fi
	echo "$source $head $commit $tree $merging"
}

# pack COMMIT START
pack() { printf '%s\n^%s\n' "$1" "$2" | git pack-objects -q --revs --stdout --delta-base-offset; }

# pack_borrowed START. A .git that is too broken for this is made anew by the next restore.
pack_borrowed() {
	rm -rf "$state/borrowed/pack"
	open_agent || return 0
	# What came from the remote is given again. Where a snapshot takes packed refs, it must take their list too.
	if [ .git/packed-refs -nt "$given_refs" ]; then touch -c "$given_refs"; fi
	sed 's/^/^/; s/ .*//' "$given_refs" >"$state/tmp/given" 2>/dev/null || true
	if beyond=$(agent rev-list --objects --all --reflog --max-count=1 "^$1" --stdin <"$state/tmp/given") && [ -z "$beyond" ] &&
		agent diff-index --cached --quiet "$1"; then
		return 0
	fi
	printf '^%s\n^%s^{tree}\n' "$1" "$1" | cat - "$state/tmp/given" |
		agent pack-objects -q --revs --all --reflog --indexed-objects --stdout >"$state/borrowed/pack" || rm "$state/borrowed/pack"
}

unpack_borrowed() { [ ! -s "$state/borrowed/pack" ] || receive <"$state/borrowed/pack" || true; }

# add_patterns FROM TO: appends the lines that TO lacks.
add_patterns() {
	if [ ! -f "$2" ]; then
		[ ! -e "$2" ] && [ ! -L "$2" ] || rm -rf "$2"
		cat "$1" >"$2"
	elif grep -aFxv -f "$2" "$1" >"$state/tmp/new"; then { echo && cat "$state/tmp/new"; } >>"$2"; fi
}

unlock() { find .git -name '*.lock' -type f -exec rm -f {} +; }

# Makes the refs that came from the remote those on standard input, and leaves the agent's own alone. Thousands of tags
# are one file in a new .git, and later only those that differ are touched.
follow_refs() (
	export GIT_DIR="$dir/.git"
	cat >"$state/tmp/refs"
	if [ ! -e "$given_refs" ] && [ ! -e .git/packed-refs ]; then
		cp "$state/tmp/refs" .git/packed-refs
	else
		[ -f "$given_refs" ] || : >"$given_refs"
		grep -aFxv -f "$state/tmp/refs" "$given_refs" | sed 's/^[^ ]* /delete /' | git update-ref --no-deref --stdin
		grep -aFxv -f "$given_refs" "$state/tmp/refs" | sed 's/^\([^ ]*\) \(.*\)/update \2 \1/' | git update-ref --no-deref --stdin
	fi && { cmp -s "$state/tmp/refs" "$given_refs" || cat "$state/tmp/refs" >"$given_refs"; }
)

# follow_origin gives the agent's git what a clone has: a remote, its refs and an identity. See Worktree.runWithRefs.
follow_origin() {
	read -r given
	# A ref of the agent's own can be in the way of one, which is no reason to stop its work.
	follow_refs || true
	if [ -n "$ERRAND_BASE" ]; then
		mkdir -p .git/refs/remotes/origin
		echo "ref: refs/remotes/origin/$ERRAND_BASE" >.git/refs/remotes/origin/HEAD
		grep -q '^\[remote "origin"\]' .git/config || printf '%s\n' "$ERRAND_REMOTE" >>.git/config
	fi
	# Test suites commit in repositories of their own.
	own=${state%/.errand/*}/.gitconfig
	[ -e "$own" ] || [ -L "$own" ] || printf '%s\n' "$ERRAND_USER" >"$own"
	rm -rf "$state/given"
	echo "$given" >"$state/given"
}

# reopen is all that a worktree needs which is at its checkpoint already.
reopen() { unlock && follow_origin; }

reset_agent() {
	unlock && rm -rf .git/config .git/HEAD .git/index .git/shallow .git/MERGE_* .git/*_HEAD .git/rebase-* .git/sequencer
}

# Points the agent's .git at a checkpoint, keeping its other branches and its stash.
point_agent() (
	export GIT_DIR="$dir/.git"
	[ ! -L .git ] && { [ ! -e .git ] || reset_agent; } &&
		mkdir -p .git/objects/info .git/objects/pack .git/refs/heads .git/refs/tags .git/info .git/hooks &&
		printf '[core]\nrepositoryformatversion = 0\nfilemode = true\nlogallrefupdates = true\n' >.git/config &&
		printf '[gc]\nauto = 0\n[maintenance]\nauto = false\n[submodule]\nactive = .\n' >>.git/config &&
		lfs_config >>.git/config &&
		{ [ ! -s "$state/hooks-path" ] || git config --file .git/config core.hooksPath "$(cat "$state/hooks-path")"; } &&
		printf '%s\n' "$state/objects" >.git/objects/info/alternates &&
		printf 'ref: refs/heads/%s\n' "$branch" >.git/HEAD &&
		printf '[user]\nname = %s\nemail = %s\n' "$name" "$email" >>.git/config &&
		git update-ref "refs/heads/$branch" "$head" &&
		cp -p "$state/index" .git/index &&
		{ [ ! -f "$state/shallow" ] || cp "$state/shallow" .git/; } &&
		{ [ ! -f "$state/info/exclude" ] || add_patterns "$state/info/exclude" .git/info/exclude; } &&
		{ [ ! -f "$state/overrides" ] || add_patterns "$state/overrides" .git/info/attributes; } &&
		{ [ -z "$merging" ] || { echo "$merging" >.git/MERGE_HEAD && echo "Merge $merging" >.git/MERGE_MSG; }; }
)

# Unlike git clean, this leaves empty folders, which set-up may have made.
check_out() {
	read_tree "$1" -u || return
	date +%s >"$state/stale"
	git ls-files -z --others --exclude-standard | xargs -0 rm -rf --
}

# restore BRANCH NAME EMAIL HEAD TREE [MERGING], with the name and address quoted for a config file.
restore() {
	branch=$1 name=$2 email=$3 head=$4 tree=$5 merging=${6-}
	# A capture that was killed for filling the disk leaves half an object.
	rm -f "$state/ready" "$state"/objects/tmp_obj_* "$state"/objects/*/tmp_*
	files=$tree
	if [ -s "$state/setup-edits" ]; then
		files=$(
			export GIT_INDEX_FILE="$state/tmp/index"
			git read-tree "$tree"
			git diff-tree -r "$(cat "$state/setup-tree")" "$tree" | take_side after
			git write-tree
		)
	fi
	check_out "$files" 2>/dev/null || { chmod -R u+rwX . && check_out "$files"; }
	[ "$files" = "$tree" ] || read_tree "$tree"
	hand_over
	follow_origin
}

hand_over() {
	point_agent 2>/dev/null || { rm -rf .git && point_agent; }
	note_index "$(agent_paths)"
	: >"$state/ready"
}

# make_spare TREE: checks it out with no .git, and prints the index once that is newer than every file.
make_spare() { read_tree "$1" -u && sleep 1 && cat "$state/index"; }

# restore_spare, with the arguments of restore and then perhaps "only" PATH..., starts from a spare's files. Standard
# input has its index. Given the paths that differ or are missing, it looks at no others.
restore_spare() {
	branch=$1 name=$2 email=$3 head=$4 tree=$5 merging=$6 only=${7-}
	cat >"$state/index"
	indexed=$tree
	if [ -z "$only" ]; then
		read_tree "$tree" -u
	elif shift 7 && [ $# -gt 0 ]; then
		git restore -q --source="$tree" --staged --worktree -- "$@" 2>/dev/null || read_tree "$tree" -u
	fi
	hand_over
}

# leftovers TREE [PATH...]: records how the tracked files differ from TREE, and lists the files that it lacks. It also
# notes where set-up has put the hooks, since every restore writes the agent's config anew.
leftovers() {
	rm -rf "$state/hooks-path"
	if grep -qis hookspath .git/config; then git config --file .git/config core.hooksPath >"$state/hooks-path" || true; fi
	if [ -f "$state/tmp/exclude" ]; then add_patterns "$state/tmp/exclude" "$state/info/exclude"; fi
	recall_index
	[ "$indexed" = "$1" ] || { read_tree "$1" && note_index; }
	tree=$1
	shift
	list_changes "-z --directory --no-empty-directory" "$@"
	rm -rf "$state/setup-edits"
	if [ -s "$state/tmp/changed" ]; then
		copy_index
		GIT_INDEX_FILE="$state/copy" git add --update
		GIT_INDEX_FILE="$state/copy" git write-tree >"$state/setup-tree"
		git diff-tree -r "$(cat "$state/setup-tree")" "$tree" >"$state/setup-edits"
	fi
	cat "$state/tmp/new"
}

# Standard input has patterns to ignore from now on.
exclude() {
	cat >"$state/tmp/patterns"
	add_patterns "$state/tmp/patterns" "$state/info/exclude"
	if [ -d .git/info ]; then add_patterns "$state/tmp/patterns" .git/info/exclude; fi
}

files() { git ls-files -z -t --cached --others --deleted --exclude-standard; }

# written_since FILE: lists the files that are no older. Only GNU's tools also see a move, and a write in the same tick.
written_since() {
	[ -f "$1" ] || return 0
	if touch -r "$1" -d '-0.000001 seconds' "$state/tmp/since" 2>/dev/null && find . -prune -cnewer "$1" >/dev/null 2>&1; then
		set -- -cnewer "$state/tmp/since"
	else
		set -- -newer "$1"
	fi
	find . -name .git -prune -o ! -type d "$@" -print0 2>/dev/null || true
}

# staged [OPTION...]: lists the files in the agent's index.
staged() { if open_agent; then agent ls-files -z --cached "$@"; fi; }

# Standard input has the files to take out of the agent's index.
unstage() { if open_agent; then agent update-index -z --force-remove --stdin; fi; }

# merge COMMIT: lists the conflicts.
merge() {
	export GIT_DIR="$dir/.git"
	git reset -q --hard
	git merge -q --no-ff --no-commit "$1" >&2 || [ -f .git/MERGE_HEAD ]
	git ls-files -z --unmerged
}

open_state
"$@"
