package known

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

// What source code shows. See [ecosystem.Source].
var (
	Frameworks    = list(func(e *ecosystem.Ecosystem) []string { return e.Source.Frameworks })
	MustImport    = list(func(e *ecosystem.Ecosystem) []string { return e.Source.MustImport })
	FolderModules = list(func(e *ecosystem.Ecosystem) []string { return e.Source.FolderModules })
)

var (
	byExtension   = languagesBy(func(l source.Language) string { return l.Extensions })
	byInterpreter = languagesBy(func(l source.Language) string { return l.Interpreters })
	shebang       = regexp.MustCompile(`^#!.*?\b(` + strings.Join(slices.Sorted(maps.Keys(byInterpreter)), "|") + `)`)
)

// languagesBy gives a word that two ecosystems list to the first, so that a folder can take a language over from other.
func languagesBy(words func(source.Language) string) map[string]*source.Language {
	languages := map[string]*source.Language{}
	for _, e := range slices.Backward(Ecosystems) {
		for _, language := range e.Languages {
			language.Family = cmp.Or(language.Family, e.Family())
			for word := range strings.FieldsSeq(words(language)) {
				languages[word] = &language
			}
		}
	}
	return languages
}

// LanguageOf returns the language of a file, by its extension or its first line. It is nil for what is not a program.
func LanguageOf(name, text string) *source.Language {
	if language := byExtension[strings.ToLower(strings.TrimPrefix(path.Ext(name), "."))]; language != nil {
		return language
	}
	if m := shebang.FindStringSubmatch(text); m != nil {
		return byInterpreter[m[1]]
	}
	return nil
}

// SourceOf returns the rules that hold for files with the extension of this one. They are empty for most.
func SourceOf(name string) *ecosystem.Source {
	extension := path.Ext(name)
	return &find(func(e *ecosystem.Ecosystem) bool { return extension != "" && e.Source.Extension == extension }).Source
}

// OfFamily returns the ecosystem of a family of languages, or an empty one.
func OfFamily(family source.Family) *ecosystem.Ecosystem {
	return find(func(e *ecosystem.Ecosystem) bool { return e.Family() == family })
}
