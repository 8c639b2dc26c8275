package scan

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/report"
)

const (
	settingsFile     = ".gitleaks.toml"
	fingerprintsFile = ".gitleaksignore"
	// maxExtensions is how many further files gitleaks follows through extend.path.
	maxExtensions = 2
)

// Allowlist is what a repository has told gitleaks to let through. Its zero value allows nothing.
type Allowlist struct {
	exemptions []exemption
	// fingerprints are written as FILE:RULE:LINE.
	fingerprints map[string]bool
}

// ReadAllowlist reads .gitleaks.toml and .gitleaksignore from a tree that maintainers have merged. A file that cannot
// be used allows nothing, and the error says why; the result still has what the other allows.
//
// gitleaks' own loader is not used: it keeps its state in globals, reads the server's disk, and panics at a bad pattern.
func ReadAllowlist(tree fs.FS) (Allowlist, error) {
	exemptions, settingsErr := readExemptions(tree, settingsFile, maxExtensions)
	allowlist := Allowlist{exemptions: exemptions, fingerprints: map[string]bool{}}
	content, err := fs.ReadFile(tree, fingerprintsFile)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for line := range strings.Lines(string(content)) {
		allowlist.fingerprints[strings.ReplaceAll(strings.TrimSpace(line), `\`, "/")] = true
	}
	return allowlist, errors.Join(settingsErr, err)
}

func (a Allowlist) exempts(finding report.Finding) bool {
	return slices.ContainsFunc(a.exemptions, func(e exemption) bool { return e.covers(finding) })
}

func (a Allowlist) hasFingerprint(path, rule string, line int) bool {
	return a.fingerprints[fmt.Sprintf("%s:%s:%d", path, rule, line)]
}

// settings are the parts of a .gitleaks.toml that let findings through. Rules of the repository's own are not run.
type settings struct {
	Extend struct {
		Path          string
		DisabledRules []string
	}
	Allowlist  allowlistTable
	Allowlists []allowlistTable
	Rules      []struct {
		ID         string
		Allowlist  allowlistTable
		Allowlists []allowlistTable
	}
}

type allowlistTable struct {
	Condition, RegexTarget                          string
	TargetRules, Commits, Paths, Regexes, StopWords []string
}

// tables returns every allow-list, each with the rules that it is for.
func (s settings) tables() []allowlistTable {
	tables := append([]allowlistTable{s.Allowlist}, s.Allowlists...)
	for _, rule := range s.Rules {
		for _, table := range append([]allowlistTable{rule.Allowlist}, rule.Allowlists...) {
			table.TargetRules = []string{rule.ID}
			tables = append(tables, table)
		}
	}
	if len(s.Extend.DisabledRules) > 0 {
		tables = append(tables, allowlistTable{TargetRules: s.Extend.DisabledRules, Paths: []string{"^"}})
	}
	return tables
}

func readExemptions(tree fs.FS, name string, extensions int) ([]exemption, error) {
	content, err := fs.ReadFile(tree, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var file settings
	if err := toml.Unmarshal(content, &file); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	var exemptions []exemption
	if extended := path.Clean(file.Extend.Path); extensions > 0 && extended != "." && fs.ValidPath(extended) {
		exemptions, err = readExemptions(tree, extended, extensions-1)
		if err != nil {
			return nil, err
		}
	}
	for _, table := range file.tables() {
		compiled, err := table.compile()
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		exemptions = append(exemptions, compiled)
	}
	return exemptions, nil
}

// exemption is one allow-list of a settings file.
type exemption struct {
	// rules are those that it is for, or empty for all.
	rules []string
	tests []func(report.Finding) bool
	// needsAll is set when every test must hold, and not just one.
	needsAll bool
}

func (e exemption) covers(finding report.Finding) bool {
	if len(e.rules) > 0 && !slices.Contains(e.rules, finding.RuleID) {
		return false
	}
	held := 0
	for _, test := range e.tests {
		if test(finding) {
			held++
		}
	}
	return held > 0 && (!e.needsAll || held == len(e.tests))
}

// regexTargets are the parts of a finding that a table's regexes can be about.
var regexTargets = map[string]func(report.Finding) string{
	"":       func(f report.Finding) string { return f.Secret },
	"secret": func(f report.Finding) string { return f.Secret },
	"match":  func(f report.Finding) string { return f.Match },
	"line":   func(f report.Finding) string { return strings.Trim(f.Line, "\r\n") },
}

func (t allowlistTable) compile() (exemption, error) {
	compiled := exemption{rules: t.TargetRules}
	switch strings.ToUpper(t.Condition) {
	case "AND", "&&":
		compiled.needsAll = true
	case "", "OR", "||":
	default:
		return exemption{}, fmt.Errorf("the condition %q is neither AND nor OR", t.Condition)
	}
	target := regexTargets[t.RegexTarget]
	if target == nil {
		return exemption{}, fmt.Errorf("the regexTarget %q is not secret, match or line", t.RegexTarget)
	}
	var stopWords []string
	for _, word := range t.StopWords {
		stopWords = append(stopWords, "(?i)"+regexp.QuoteMeta(word))
	}
	if len(t.Commits) > 0 { // they are older than any commit that is scanned here
		compiled.tests = append(compiled.tests, func(report.Finding) bool { return false })
	}
	err := errors.Join(
		compiled.addTest(t.Paths, func(f report.Finding) string { return f.File }),
		compiled.addTest(t.Regexes, target),
		compiled.addTest(stopWords, regexTargets["secret"]),
	)
	return compiled, err
}

// addTest adds the test that one of the patterns, if there are any, matches a part of the finding.
func (e *exemption) addTest(patterns []string, part func(report.Finding) string) error {
	var compiled []*regexp.Regexp
	for _, pattern := range patterns {
		expression, err := regexp.Compile(pattern)
		if err != nil {
			return err
		}
		compiled = append(compiled, expression)
	}
	if len(compiled) > 0 {
		e.tests = append(e.tests, func(finding report.Finding) bool {
			text := part(finding)
			return text != "" && slices.ContainsFunc(compiled, func(r *regexp.Regexp) bool { return r.MatchString(text) })
		})
	}
	return nil
}
