package python

import (
	"regexp"
	"slices"
	"strings"
)

// fromTox returns what tox installs in its plain environment.
func (d declarations) fromTox() (n needs) {
	for _, env := range []table{readTable(d.folder.Read("tox.toml")).table("env_run_base"), d.pyproject.table("tool", "tox", "env_run_base")} {
		n.extras = append(n.extras, env.texts("extras")...)
		n.groups = append(n.groups, env.texts("dependency_groups")...)
		n.addLines(env.texts("deps"))
	}
	legacy, _ := d.pyproject.at("tool", "tox", "legacy_tox_ini").(string)
	ini := readINI(d.folder.Read("tox.ini") + "\n" + legacy)
	n.addLines(ini.lines("testenv", "deps"))
	n.extras = append(n.extras, strings.FieldsFunc(strings.Join(ini.lines("testenv", "extras"), ","), isSeparator)...)
	n.groups = append(n.groups, strings.FieldsFunc(strings.Join(ini.lines("testenv", "dependency_groups"), ","), isSeparator)...)
	// Where only some environments get a runner, the rest is not all that the tests need.
	if !d.asksForPytest(n) && len(n.extras)+len(n.files) == 0 && d.asksForPytest(d.named(slices.Concat(testNames, devNames))) {
		return needs{}
	}
	return n
}

// iniFile has the lines of each setting, by its section and its key.
type iniFile map[[2]string][]string

func readINI(text string) iniFile {
	file := iniFile{}
	var at [2]string
	for line := range strings.Lines(text) {
		value := strings.TrimSpace(comment.ReplaceAllString(line, ""))
		switch {
		case value == "" || value[0] == ';':
		case line[0] == ' ' || line[0] == '\t':
			file[at] = append(file[at], value)
		case value[0] == '[':
			at = [2]string{strings.Trim(value, "[]"), ""}
		default:
			key, first, _ := strings.Cut(value, "=")
			at[1] = strings.TrimSpace(key)
			file[at] = append(file[at], strings.TrimSpace(first))
		}
	}
	return file
}

var (
	toxReference = regexp.MustCompile(`^\{\[([^\]]+)\]([\w-]+)\}$`)
	toxCondition = regexp.MustCompile(`^([\w!{},.-]+(?:, [\w!{},.-]+)*) ?:\s+(.*)$`)
	toxRoot      = strings.NewReplacer("{toxinidir}", ".", "{tox_root}", ".", "{/}", "/")
)

// lines returns a setting as it stands for an environment with no special factor, with the settings that it refers to.
func (f iniFile) lines(section, key string) (lines []string) {
	queue, seen := [][2]string{{section, key}}, map[[2]string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		for _, line := range f[queue[0]] {
			if m := toxCondition.FindStringSubmatch(line); m != nil {
				if !slices.ContainsFunc(strings.FieldsFunc(m[1], isSeparator), holdsPlainly) {
					continue
				}
				line = m[2]
			}
			if m := toxReference.FindStringSubmatch(line); m != nil {
				queue = append(queue, [2]string{m[1], m[2]})
			} else if line != "" {
				lines = append(lines, toxRoot.Replace(line))
			}
		}
	}
	return lines
}

// holdsPlainly reports whether a condition such as "tests-!min" is met where there are only the usual factors.
func holdsPlainly(condition string) bool {
	return !slices.ContainsFunc(strings.Split(condition, "-"), func(factor string) bool {
		name, negated := strings.CutPrefix(factor, "!")
		return negated == (name == "py" || slices.Contains(testNames, name))
	})
}
