package stray

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// oneOf matches a whole name against patterns that are separated by white space.
func oneOf(patterns string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + strings.Join(strings.Fields(patterns), "|") + `)$`)
}

var (
	// toolsFolder matches the folders of installed dependencies, caches and reports.
	toolsFolder = oneOf(`node_modules bower_components \.pnpm-store \.npm \.nyc_output lcov-report \.next \.nuxt \.svelte-kit \.turbo
		\.[\w.-]*[._-]cache \.cache __pycache__ .+\.egg-info \.eggs \.hypothesis \.tox \.nox \.venv htmlcov \.ipynb_checkpoints
		\.gradle surefire-reports CMakeFiles \.deps \.libs .+\.dSYM \.dart_tool \.terraform \.stack-work dist-newstyle \.build
		zig-out TestResults test-results playwright-report \.idea \.vitest`)
	// toolsFile matches the files that only a tool or a desktop ever writes.
	toolsFile = oneOf(`\.coverage(\..+)? nohup\.out \.DS_Store Thumbs\.db \..+\.sw[a-p] \.#.+ #.+# \.[\w.-]*cache .+\.tsbuildinfo
		(npm-debug|yarn-error|pnpm-debug|hs_err_pid\d+)\.log \.rspec_status .+\.\w+-e \.byebug_history .+\.py[co]`)
	// reportFile matches what test runners and profilers write, which a test of a parser may also have as its input.
	reportFile = oneOf(`coverage(-final)?\.(out|txt|xml|json|html|info) (cover|cpu|mem|gmon|profile)\.out cover\.html lcov\.info clover\.xml
		(junit|test-results|test-report)\.xml TEST-.+\.xml perf\.data CMakeCache\.txt`)
	// litterExtension matches those of logs, backups, compiled code and profiles.
	litterExtension = oneOf(`log tmp pid bak orig rej o obj lo a so dylib dll exe pdb class beam hi rlib rmeta gcda gcno gcov
		prof pprof profraw profdata coverprofile lcov stackdump`)

	fixturesFolder   = oneOf(`testdata test[_-]?data test[_-]?files fixtures? __fixtures__ golden expected samples? corpus snapshots __snapshots__`)
	fixtureExtension = oneOf(`golden snap expected`)
	proseExtension   = oneOf(`md mdx rst adoc`)
	// outputFolder matches the usual names for what a build makes. Source is sometimes kept under them too.
	outputFolder = oneOf(`_?build[\w.-]* cmake-build-.+ dist out output target bin obj _site public coverage reports? artifacts? gen
		generated env tmp temp \.tmp cache logs?`)
	vendorFolder = oneOf(`vendor venv site-packages deps Pods`)

	sourceExtension = oneOf(`go py pyi pyx [cm]?js jsx [cm]?ts tsx vue svelte rb erb php java kts? scala groovy gradle clj[sc]? cs fs vb
		c h cc cpp cxx hh hpp m mm rs swift zig dart exs? erl hs mli? lua p[lm] [rR] jl nim sh bash bats zsh ps1 sql proto tf cmake mk
		html s?css less tmpl`)
	// webExtension matches the source that is also what builds make.
	webExtension = oneOf(`[cm]?js css html`)
	// builtFile matches what is packed, minified or recorded, and so is seldom written by hand.
	builtFile = oneOf(`.+\.(bin|out|dat|cache|map|min\.js|min\.css|zip|t?gz|tar|jar|whl|wasm|db|sqlite3?|test)`)
)

// folderMarkers are files by which a tool marks a folder as its own, whatever that is called.
var folderMarkers = []string{"CACHEDIR.TAG", "pyvenv.cfg", "project.assets.json", ".ninja_log", "CMakeFiles/cmake.check_cache", ".resultset.json"}

// isLitterName reports whether a file is called what tools call the things that they leave.
func isLitterName(file string) bool {
	name := path.Base(file)
	return strings.HasSuffix(name, "~") || litterExtension.MatchString(extension(name)) || toolsFile.MatchString(name) || reportFile.MatchString(name)
}

// isHandWritten reports whether a file is source or prose, which may quote any report. A page may be a report itself.
func isHandWritten(file string) bool {
	return extension(file) != "html" && (sourceExtension.MatchString(extension(file)) || proseExtension.MatchString(extension(file)))
}

func extension(file string) string { return strings.TrimPrefix(path.Ext(file), ".") }

// inFolder reports whether a file lies, at any depth, in a folder with such a name.
func inFolder(file string, name *regexp.Regexp) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), name.MatchString)
}
