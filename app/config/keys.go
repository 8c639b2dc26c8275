package config

import (
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/spelling"
	"github.com/errand-bot/errand/jobs/textfile"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

// The top-level keys of a repository's .github/errand.yml: its own, and those that the operator's file also has.
var (
	repositoryKeys = []string{
		"base", "question_timeout", "on_timeout", "setup", "services", "commands", "test_files", "agent", "publish_logs", "profile",
		"image", "toolchains", "test", "reviewers", "labels", "sign_off", "require_plan", "automations", "max_open_pull_requests",
	}
	sharedKeys = []string{"gates", "publish", "protected_paths"}
)

var topLevelKey = regexp.MustCompile(`(?m)^([\w-]+) *:`)

// IsOperatorFile tells the operator's file from a repository's by its top-level keys, even when they are misspelt or
// the YAML is broken. A file in a folder named .github is always a repository's.
func IsOperatorFile(path string, data []byte) bool {
	if abs, err := filepath.Abs(path); err == nil && filepath.Base(filepath.Dir(abs)) == ".github" {
		return false
	}
	known := append(namesOf(reflect.TypeFor[Config]()), repositoryKeys...)
	lead := 0
	for _, key := range topLevelKeys(data) {
		switch name, ok := spelling.Nearest(key, known); {
		case !ok || slices.Contains(sharedKeys, name):
		case slices.Contains(repositoryKeys, name):
			lead--
		default:
			lead++
		}
	}
	return lead >= 0
}

func topLevelKeys(data []byte) []string {
	var keys []string
	r := &report{}
	if root := parseYAML(data, r); root.Kind == yamlfile.Map && len(r.errors) == 0 {
		for _, entry := range root.Entries {
			keys = append(keys, entry.Key)
		}
		return keys
	}
	text, _ := textfile.Read(data) // the keys are ASCII, whatever else the file holds
	for _, match := range topLevelKey.FindAllStringSubmatch(text, -1) {
		keys = append(keys, match[1])
	}
	return keys
}

func namesOf(section reflect.Type) []string {
	var names []string
	for _, s := range settingsOf(section) {
		names = append(names, s.name)
	}
	return names
}

// adviseOnKey says what was probably meant by a name that the section does not have.
func adviseOnKey(section, name string, sectionType reflect.Type) string {
	names := namesOf(sectionType)
	for _, suffix := range []string{"_file", "_env"} {
		if slices.Contains(names, name+suffix) {
			return "a secret is not written here: use " + name + suffix + " to say where it is kept"
		}
	}
	home := homeOf(name, reflect.TypeFor[Config](), "")
	if near, ok := spelling.Nearest(name, names); ok && home == "" {
		return "did you mean " + near + "?"
	}
	switch {
	case section == "" && home != "" && slices.Contains(repositoryKeys, name):
		return "write it as " + home + ", or in a repository's .github/errand.yml"
	case section == "" && slices.Contains(repositoryKeys, name):
		return "it belongs in a repository's .github/errand.yml"
	case home == name:
		return "it belongs at the top level, so remove its indentation"
	case home != "":
		return "indent it under " + strings.TrimSuffix(home, "."+name)
	}
	return "the keys here are " + strings.Join(names, ", ")
}

// homeOf returns the full key of the setting with the given name, or "".
func homeOf(name string, section reflect.Type, key string) string {
	if slices.Contains(namesOf(section), name) {
		return yamlfile.Child(key, name)
	}
	for _, s := range settingsOf(section) {
		if s.Type.Kind() == reflect.Struct {
			if home := homeOf(name, s.Type, yamlfile.Child(key, s.name)); home != "" {
				return home
			}
		}
	}
	return ""
}
