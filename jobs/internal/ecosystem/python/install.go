package python

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/policy"
)

//go:embed python-venv.sh
var pythonVenv string

func (d declarations) withUV() []policy.Command {
	n, _ := d.forTests()
	sync := []string{"uv", "sync", "--frozen"}
	if d.pyproject.at("tool", "uv", "workspace") != nil {
		sync = append(sync, "--all-packages")
	}
	if len(n.groups) > 0 && d.asksForPytest(needs{groups: n.groups, extras: n.extras}) {
		sync = append(sync, "--no-default-groups")
	}
	sync = slices.Concat(sync, flagged("--group", n.groups), flagged("--extra", n.extras))
	// What the lock file has keeps its version, and is not asked for again.
	lock := d.folder.Read("uv.lock")
	isLocked := func(requirement string) bool { return strings.Contains(lock, `name = "`+nameOf(requirement)+`"`) }
	var more []string
	if !isLocked("pytest") || !d.asksForPytest(n) && !n.isEmpty() {
		more = append(more, "pytest")
	}
	if len(n.groups)+len(n.extras) == 0 && !slices.Equal(n.requirements, d.pyproject.texts("tool", "uv", "dev-dependencies")) {
		more = slices.Concat(more, n.requirements, flagged("-r", n.files))
	}
	if len(more) == 0 {
		return []policy.Command{{Run: sync}}
	}
	return []policy.Command{{Run: sync}, {Run: append([]string{"uv", "pip", "install"}, distinct(more)...)}}
}

func (d declarations) withPoetry() []policy.Command {
	n, _ := d.forTests()
	install := append([]string{"poetry", "install", "--no-interaction"}, flagged("--extras", n.extras)...)
	groups := len(d.pyproject.table("tool", "poetry", "group")) + len(d.pyproject.table("dependency-groups"))
	isOptional := func(name string) bool { return d.pyproject.at("tool", "poetry", "group", name, "optional") == true }
	switch {
	case groups > len(n.groups) && d.asksForPytest(needs{groups: n.groups}):
		install = append(install, "--only", "main,"+strings.Join(n.groups, ","))
	case slices.ContainsFunc(n.groups, isOptional):
		install = append(install, "--with", strings.Join(n.groups, ","))
	}
	steps := []policy.Command{{Run: install, Env: map[string]string{"POETRY_VIRTUALENVS_IN_PROJECT": "true", "POETRY_VIRTUALENVS_CREATE": "true"}}}
	if !strings.Contains(d.folder.Read("pyproject.toml"), "pytest") {
		more := distinct(append([]string{"pytest"}, n.requirements...))
		steps = append(steps, policy.Command{Run: slices.Concat([]string{python, "-m", "pip", "install"}, more, flagged("-r", n.files))})
	}
	return steps
}

var declaresRequirements = regexp.MustCompile(`install_requires|ext_modules`)

// withPip installs what the manifests declare. needsPytest is false for a project with a runner of its own.
func (d declarations) withPip(needsPytest bool) []policy.Command {
	n, isForAllWork := d.forTests()
	if isForAllWork {
		n = d.withoutTools(n)
	}
	// The project may name its own extras, which must not come from a release of it.
	own, _ := d.pyproject.at("project", "name").(string)
	var requirements []string
	for _, requirement := range slices.Concat(n.requirements, d.inGroups(n.groups)) {
		if own != "" && nameOf(requirement) == nameOf(own) {
			_, extras, _ := strings.Cut(requirement, "[")
			extras, _, _ = strings.Cut(extras, "]")
			n.extras = append(n.extras, strings.FieldsFunc(extras, isSeparator)...)
		} else if requirement != "pytest" && !strings.HasPrefix(requirement, "-") {
			requirements = append(requirements, requirement)
		}
	}
	// The script provides pytest, with no download if it can.
	isOnlyPytest := func(lines []string) bool {
		return len(lines) > 0 && slices.Equal(slices.Compact(lines), []string{"pytest"})
	}
	extras := slices.DeleteFunc(distinct(n.extras), func(name string) bool { return isOnlyPytest(d.extra(name)) })
	files := slices.DeleteFunc(distinct(append(d.ownRequirements(), n.files...)), func(file string) bool {
		return len(d.linesOf(file)) == 0 || isOnlyPytest(d.linesOf(file))
	})

	var args []string
	if isForAllWork && len(requirements) > 0 {
		args = append(args, "--what-builds")
	}
	if !needsPytest {
		args = append(args, "--without-pytest")
	}
	legacy := d.folder.Read("setup.py") + d.folder.Read("setup.cfg")
	switch {
	case len(extras) > 0:
		args = append(args, "-e", ".["+strings.Join(extras, ",")+"]")
	case len(d.pyproject.texts("project", "dependencies")) > 0 || slices.Contains(d.pyproject.texts("project", "dynamic"), "dependencies") ||
		declaresRequirements.MatchString(legacy):
		args = append(args, "-e", ".")
	case d.pyproject.at("build-system") != nil || d.pyproject.at("project", "scripts") != nil || strings.Contains(legacy, "setup("):
		args = append(args, "--try-project")
	}
	args = slices.Concat(args, distinct(requirements), flagged("-r", files))
	return []policy.Command{{Run: append([]string{"sh", "-c", pythonVenv, "python-venv"}, args...)}}
}

// ownRequirements names the file of what an application itself needs.
func (d declarations) ownRequirements() []string {
	if d.folder.Has("requirements.txt") || len(d.pyproject.texts("project", "dependencies")) > 0 {
		return []string{"requirements.txt"}
	}
	return []string{"requirements/base.txt", "requirements/common.txt"}
}

func flagged(flag string, values []string) (args []string) {
	for _, value := range distinct(values) {
		args = append(args, flag, value)
	}
	return args
}

// distinct keeps the first of each text, in order.
func distinct(texts []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
		was := seen[text]
		seen[text] = true
		return was
	})
}
