package python

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

var workflows = ecosystem.CI{
	Actions: map[string]ecosystem.Action{
		"actions/setup-python":   {Toolchain: "python", Version: "python-version"},
		"astral-sh/setup-uv":     {Toolchain: "python", Version: "python-version"},
		"pdm-project/setup-pdm":  {Toolchain: "python", Version: "python-version"},
		"deadsnakes/action":      {Toolchain: "python", Version: "python-version"},
		"astral-sh/ruff-action":  {Script: "ruff {args=check} {src=.}"},
		"chartboost/ruff-action": {Script: "ruff {args=check} {src=.}"},
		"psf/black":              {Script: "black {options=--check --diff} {src=.}"},
		"pre-commit/action":      {Script: "pre-commit run"},
		"j178/prek-action":       {Script: "pre-commit run"},
	},
	Read: readCall, Adopt: adopt,
	BuildFiles: []string{"setup.cfg", "requirements.txt"},
	Variables:  regexp.MustCompile(`^(?:(?:PIP|UV|POETRY|PDM|PIPENV|HATCH|TOX|COVERAGE|RUFF)_\w+|TOXENV|VIRTUAL_ENV|PYTHON_GIL|PYTHONHOME|PYTHONWARNINGS|PYTEST_ADDOPTS)$`),
}

var interpreter = regexp.MustCompile(`^(?:python|pypy)[\d.]*$`)

// launcherOptions are those of uv, pipx, coverage and Python itself that take a value.
var launcherOptions = strings.Fields("--python -p --with --from --spec --extra --group --only-group --no-group --no-extra --package --project " +
	"--directory --resolution --with-requirements --with-editable -W -X --source --rcfile --omit --include --data-file --concurrency --context")

// unwrapped returns the tool that a call comes down to, with its arguments. A script keeps its path.
func unwrapped(args []string) (tool string, rest []string) {
	for len(args) > 0 {
		tool, rest = path.Base(args[0]), args[1:]
		switch isRun := len(rest) > 0 && rest[0] == "run"; {
		case isRun && slices.Contains([]string{"uv", "poetry", "pipenv", "pdm", "pipx", "rye", "coverage"}, tool):
			rest = rest[1:]
		case strings.HasSuffix(tool, ".py"):
			return args[0], rest
		case tool != "uvx" && !interpreter.MatchString(tool):
			return tool, rest
		}
		for len(rest) > 0 && strings.HasPrefix(rest[0], "-") && rest[0] != "-c" {
			if slices.Contains(launcherOptions, rest[0]) && len(rest) > 1 && (rest[0] != "-p" || tool != "coverage") {
				rest = rest[1:]
			}
			rest = rest[1:]
		}
		args = rest
	}
	return "", nil
}

// linters maps each to the flags, if any, without which it would rewrite the files.
var linters = map[string][]string{
	"ruff": nil, "mypy": nil, "flake8": nil, "pylint": nil, "pyright": nil, "basedpyright": nil, "pycodestyle": nil, "pyflakes": nil, "ty": nil,
	"black": {"--check"}, "isort": {"--check", "--check-only", "-c"},
}

func readCall(f ecosystem.Folder, c script.Call) ecosystem.Reading {
	tool, args := unwrapped(c.Args)
	tool, pin, _ := strings.Cut(tool, "@")
	verb := strings.Join(args[:min(len(args), 1)], "")
	in := func(purpose ecosystem.Purpose, start ...string) ecosystem.Reading {
		if c.Dir != "." { // where .venv is not
			start[0] = path.Join(strings.Repeat("../", strings.Count(c.Dir, "/")+1), start[0])
		}
		return ecosystem.Reading{Purpose: purpose, Run: append(start, args...)}
	}
	checkFlags, isLinter := linters[tool]
	switch base := path.Base(tool); {
	case tool == "pytest" || tool == "py.test":
		return ecosystem.Reading{Purpose: ecosystem.Test, Name: "pytest", Run: args, Partial: c.Dir != "." || ecosystem.HasFlag(args, "-k")}
	case tool == "unittest" || tool == "django" && verb == "test":
		return in(ecosystem.Test, python, "-m", tool)
	case base == "manage.py" && verb == "test" || base == "runtests.py":
		return in(ecosystem.Test, python, tool)
	case base == "manage.py" && slices.Contains([]string{"collectstatic", "compilemessages", "migrate"}, verb), tool == "setup.py" && verb == "build_ext":
		return in(ecosystem.Build, python, tool)
	case path.Ext(tool) == ".py" && base != "setup.py" && ecosystem.BuildName.MatchString(base):
		return in(ecosystem.Build, python, tool)
	case tool == "tox":
		return readTox(f, args, c.Env["TOXENV"])
	case (tool == "nox" || tool == "hatch") && (len(args) == 0 || strings.Contains(strings.Join(args, " "), "test")):
		return ecosystem.Reading{Purpose: ecosystem.Test}
	case (tool == "pre-commit" || tool == "prek") && verb == "run":
		return ecosystem.Reading{Script: hooks(f)}
	case isLinter && (checkFlags == nil || ecosystem.HasFlag(args, checkFlags...)) && !ecosystem.HasFlag(args, "--exit-zero", "--version", "--fix"):
		if verb == "format" && !ecosystem.HasFlag(args, "--check", "--diff") {
			break
		}
		r := in(ecosystem.Lint, python, "-m", tool)
		r.Name = tool
		if tool == "flake8" {
			r.Run = append(r.Run, outsideVenv(f, args)...)
		}
		if verb == "format" {
			r.Name += " format"
		}
		r.Needs = pipInstall(f, tool+lockedVersion(f, tool, pin))
		return r
	case strings.HasPrefix(tool, "pip") && verb == "install", tool == "uv" && len(args) > 1 && verb == "pip" && args[1] == "install":
		return ecosystem.Reading{Purpose: ecosystem.Install, Name: "pip", Run: args[slices.Index(args, "install")+1:]}
	case tool == "build" && len(c.Args) > len(args)+1, tool == "mkdocs", tool == "sphinx-build":
		return ecosystem.Reading{Purpose: ecosystem.Install} // of a package or of documents, which no test needs
	case tool == "uv" && verb == "sync", tool == "poetry" && (verb == "install" || verb == "sync"):
		return ecosystem.Reading{Purpose: ecosystem.Install, Name: tool, Run: args[1:]}
	}
	return ecosystem.Reading{}
}

var flake8Excludes = regexp.MustCompile(`(?m)(?:^|--)(extend[-_])?exclude\b`)

// outsideVenv keeps flake8 out of the packages that set-up installs. An option takes the place of the setting of its
// name, so this is one that the repository does not use.
func outsideVenv(f ecosystem.Folder, args []string) []string {
	extends := map[bool]bool{}
	for _, m := range flake8Excludes.FindAllStringSubmatch(strings.Join(args, " ")+"\n"+f.Read("setup.cfg")+f.Read("tox.ini")+f.Read(".flake8"), -1) {
		extends[m[1] != ""] = true
	}
	switch {
	case !extends[true]:
		return []string{"--extend-exclude=.venv"}
	case !extends[false]:
		return []string{"--exclude=.venv,.git,.tox,.eggs"}
	}
	return nil
}

// lockedVersion returns "==1.2" or "". Another version of a linter finds other things.
func lockedVersion(f ecosystem.Folder, tool, pin string) string {
	if versionNumber.MatchString(pin) {
		return "==" + pin
	}
	_, after, _ := strings.Cut(f.Read("uv.lock")+f.Read("poetry.lock"), "\nname = \""+tool+"\"\nversion = \"")
	if locked, _, _ := strings.Cut(after, `"`); versionNumber.MatchString(locked) {
		return "==" + locked
	}
	return ""
}

var versionNumber = regexp.MustCompile(`^\d+(?:\.\d+){1,3}$`)

const ensurePip = python + ` -c 'import pip' 2>/dev/null || ` + python + ` -m ensurepip; exec ` + python + ` -m pip install --no-input "$@"`

func pipInstall(f ecosystem.Folder, args ...string) []string {
	if f.Has("uv.lock") {
		return append([]string{"uv", "pip", "install"}, args...)
	}
	return append([]string{"sh", "-c", ensurePip, "pip-install"}, args...)
}

var (
	lintingEnv   = regexp.MustCompile(`lint|typ(?:e|ing)|mypy|flake|ruff|style|format|pre-commit|pyright|black|docs?\b|packag|build`)
	substitution = regexp.MustCompile(`\{posargs(?::([^{}]*))?\}`)
	hookLine     = regexp.MustCompile(`(?m)^[\s-]*(rev|id):\s*['"]?v?([\w.-]+)`)
)

// readTox follows the environments that lint. Those that test need no following: the manifests' detection reads them.
func readTox(f ecosystem.Folder, args []string, fromEnv string) ecosystem.Reading {
	chosen, _ := ecosystem.Options(args, map[string]bool{"-e": true})
	_, names, _ := strings.Cut(strings.Join(chosen, ""), "=")
	names = cmp.Or(names, fromEnv)
	if ecosystem.HasFlag(args, "--notest") {
		return ecosystem.Reading{}
	} else if !lintingEnv.MatchString(names) {
		return ecosystem.Reading{Purpose: ecosystem.Test}
	}
	var lines []string
	ini := readINI(f.Read("tox.ini"))
	tables := []table{readTable(f.Read("tox.toml")), readTable(f.Read("pyproject.toml")).table("tool", "tox")}
	for name := range strings.SplitSeq(names, ",") {
		lines = append(lines, ini.lines("testenv:"+name, "commands")...)
		for _, settings := range tables {
			commands, _ := settings.at("env", name, "commands").([]any)
			for _, command := range commands {
				lines = append(lines, script.Line(table{"": command}.texts("")))
			}
		}
	}
	return ecosystem.Reading{Script: substitution.ReplaceAllString(strings.Join(lines, "\n"), "$1")}
}

// hookCalls are the hooks of pre-commit that can do without it, which would have to clone them from GitHub.
var hookCalls = map[string]string{
	"ruff": "ruff@ check .", "ruff-check": "ruff@ check .", "ruff-format": "ruff@ format --check .",
	"black": "black@ --check .", "isort": "isort@ --check-only .", "flake8": "flake8@ --extend-exclude=.venv",
}

func hooks(f ecosystem.Folder) string {
	var lines []string
	var revision string
	for _, m := range hookLine.FindAllStringSubmatch(f.Read(".pre-commit-config.yaml"), 200) {
		if call := hookCalls[m[2]]; m[1] == "rev" {
			revision = m[2]
		} else if call != "" {
			lines = append(lines, strings.Replace(call, "@", "@"+revision, 1))
		}
	}
	return strings.Join(lines, "\n")
}

func adopt(f ecosystem.Folder, p *ecosystem.Project, installs, tests []ecosystem.Step) {
	tests = slices.DeleteFunc(slices.Clone(tests), func(s ecosystem.Step) bool { return s.Call.Dir != "." || s.Name == "" && s.Run == nil })
	// "uv run" installs too.
	for _, s := range slices.Concat(installs, tests) {
		if more := download(f, p, s); more.Run != nil && s.Call.Dir == "." {
			p.MoreDownloads = append(p.MoreDownloads, more)
		}
	}
	if len(tests) == 0 {
		return
	}
	test := ecosystem.Fullest(tests)
	// A PYTHONPATH of the project's own would hide the job's.
	if own, asked := p.Test.Env["PYTHONPATH"], test.Call.Env["PYTHONPATH"]; own != "" && asked != "" {
		p.Test.Env["PYTHONPATH"] = asked + ":" + own
	}
	switch {
	case test.Name == "pytest" && slices.Contains(p.Test.Run, "pytest"):
		args := pytestArguments(f, test, tests)
		p.Test.From = test.From
		p.Test.Run = append(p.Test.Run, args...)
		if p.Coverage != nil {
			p.Coverage.Run = append(p.Coverage.Run, args...)
		}
	case test.Name == "" && !test.Call.Partial:
		// Workers would keep their tests' results to themselves.
		_, test.Run = ecosystem.Options(test.Run, map[string]bool{"--parallel": true, "--failfast": false})
		if slices.Contains(test.Run, "test") && !ecosystem.HasFlag(test.Run, "--noinput", "--no-input") {
			test.Run = append(test.Run, "--noinput") // Django would ask before it replaces a database
		}
		own := test.Command(test.ForShell()...)
		own.Env = p.Test.Env
		p.Test = &own
	}
}

// pytestOptions decide which tests there are. Any other may belong to a plugin that only CI has.
var pytestOptions = map[string]bool{
	"-m": true, "-c": true, "--ignore": true, "--ignore-glob": true, "--deselect": true, "--import-mode": true, "--rootdir": true,
	"--doctest-modules": false, "--ds": true, "--asyncio-mode": true,
}

// pytestValues are other options whose values may be paths.
var pytestValues = map[string]bool{"--cov": true, "--cov-config": true, "--junitxml": true, "--basetemp": true, "-k": true, "-p": true}

// pytestArguments has the options of one call, and the paths of them all.
func pytestArguments(f ecosystem.Folder, chosen ecosystem.Step, tests []ecosystem.Step) []string {
	picked, _ := ecosystem.Options(chosen.Run, pytestOptions)
	var args, paths []string
	for _, option := range picked {
		if name, value, _ := strings.Cut(option, "="); len(name) == 2 {
			args = append(args, name, value)
		} else {
			args = append(args, option)
		}
	}
	// Calls that divide the tests by their marks run them all between them.
	if i := slices.Index(args, "-m"); i >= 0 && len(tests) > 1 && !strings.HasPrefix(args[i+1], "not ") {
		args = slices.Delete(args, i, i+2)
	}
	for _, s := range tests {
		_, rest := ecosystem.Options(s.Run, pytestOptions)
		_, rest = ecosystem.Options(rest, pytestValues)
		named := slices.DeleteFunc(rest, func(arg string) bool {
			folder, isFolder := f.At(arg)
			return !isFolder && (f.ReadAt(arg) == "" || !strings.HasSuffix(arg, ".py")) || isFolder && folder.Dir() == f.Dir()
		})
		if len(named) == 0 || s.Call.Globs {
			return args
		}
		paths = append(paths, named...)
	}
	return append(args, distinct(paths)...)
}

// forCI matches what a job installs for itself, and not for the tests.
var forCI = regexp.MustCompile(`(?i)^(?:pip|wheel|build|twine|virtualenv|tox[\w-]*|nox|uv|poetry[\w-]*|pdm|hatch|pipenv|pipx|flit|pre-commit|` +
	`codecov|coveralls|coverage|pytest|flake8[\w-]*|ruff|black|isort|mypy|pylint|pytest-github-actions[\w-]*)$`)

var (
	requirement = regexp.MustCompile(`^[A-Za-z][\w.-]*(?:\[[\w, -]+\])?(?:\s*[<>=~!][\w<>=~!.*, ]+)?$`)
	ownPath     = regexp.MustCompile(`^\.(?:/[\w/-]*)?(?:\[[\w, -]+\])?$`)
	// syncOptions choose the extras and the groups that uv or Poetry installs.
	syncOptions = map[string]bool{
		"--extra": true, "--extras": true, "-E": true, "--all-extras": false, "--group": true, "--all-groups": false, "--all-packages": false,
	}
)

// download returns the command that installs what a step would and the manifests' detection has not. It has no Run if
// that is nothing.
func download(f ecosystem.Folder, p *ecosystem.Project, s ecosystem.Step) policy.Command {
	detected := p.Download[0]
	isNew := func(value string) bool { return !slices.Contains(detected.Run, value) }
	if s.Name == "pip" {
		if args := pipArgumentsOf(f, s.Run, isNew); len(args) > 0 {
			return s.Command(pipInstall(f, args...)...)
		}
		return policy.Command{}
	}
	options := maps.Clone(syncOptions)
	if s.Name == "poetry" {
		options["--with"] = true // which for uv names a package
	}
	flags, _ := ecosystem.Options(s.Call.Args, options)
	flags = slices.DeleteFunc(flags, func(flag string) bool {
		_, value, _ := strings.Cut(flag, "=")
		return !isNew(cmp.Or(value, flag))
	})
	var c policy.Command
	switch manager := detected.Run[0]; {
	case len(flags) == 0 || path.Base(s.Call.Args[0]) != manager:
	case manager == "uv":
		c = s.Command(append([]string{"uv", "sync", "--frozen", "--inexact"}, flags...)...)
	default:
		c = s.Command(append([]string{"poetry", "install", "--no-interaction"}, flags...)...)
		c.Env = detected.Env
	}
	return c
}

// pipArgumentsOf keeps the requirements and the repository's own files. The project itself stays editable.
func pipArgumentsOf(f ecosystem.Folder, given []string, isNew func(string) bool) (args []string) {
	files, rest := ecosystem.Options(given, map[string]bool{"-r": true, "--requirement": true})
	_, rest = ecosystem.Options(rest, map[string]bool{
		"-c": true, "--constraint": true, "--group": true, "--python": true, "-i": true, "--index-url": true, "--extra-index-url": true,
		"--only-binary": true, "--no-binary": true, "--upgrade-strategy": true, "--progress-bar": true, "--resolution": true, "-f": true,
	})
	for _, option := range files {
		if _, file, _ := strings.Cut(option, "="); f.ReadAt(file) != "" && isNew(path.Clean(file)) {
			args = append(args, "-r", file)
		}
	}
	own, _ := readTable(f.Read("pyproject.toml")).at("project", "name").(string)
	for _, arg := range rest {
		switch {
		case !isNew(arg):
		case ownPath.MatchString(arg) && arg != ".":
			args = append(args, "-e", arg)
		case requirement.MatchString(arg) && !forCI.MatchString(nameOf(arg)) && nameOf(arg) != nameOf(own):
			args = append(args, arg)
		}
	}
	return args
}
