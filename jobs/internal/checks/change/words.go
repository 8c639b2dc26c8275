package change

import (
	"regexp"
	"slices"
	"strings"
)

var (
	tokenPattern = regexp.MustCompile(`[\pL_][\pL\pN_]*|\pN+|[^\s,;]`)
	wordPattern  = regexp.MustCompile(`[\pL_][\pL\pN_]*`)
	namePattern  = regexp.MustCompile(
		`\b(?:class|const|let|var|type|struct|enum|trait|exports\.|def (?:self\.)?|attr_\w+ :)\s*([\pL_][\pL\pN_]*)|([\pL_][\pL\pN_]*) ?\(`)
	// commonWords say nothing about which code a test uses.
	commonWords = setOf(strings.Fields(`a and as assert async await const def else err error exports false False fn for
		from func function if import in int is let module nil None not null or package pub require return self string
		super t test testing the true True use var`))
)

type set map[string]bool

func setOf(words []string) set {
	s := set{}
	s.add(words)
	return s
}

func (s set) add(words []string) {
	for _, w := range words {
		s[w] = true
	}
}

// tokens splits source of any language. Layout, separators and the kind of quote make no difference to the result.
func tokens(text string) []string {
	return tokenPattern.FindAllString(strings.ReplaceAll(text, "'", `"`), -1)
}

// vocabulary holds the words of the changed code, by which a rename is told from an edit.
type vocabulary struct {
	words [2]set
	// names are the words that are declared or called.
	names [2]set
	// changed are the words on the head's lines that the base lacks.
	changed set
}

func newVocabulary(files []*file) *vocabulary {
	v := &vocabulary{words: [2]set{{}, {}}, names: [2]set{{}, {}}, changed: set{}}
	for _, f := range files {
		if !f.mayBeProduct() {
			continue
		}
		code := [2]string{f.code(base), f.code(head)}
		for s, text := range code {
			v.words[s].add(wordPattern.FindAllString(text, -1))
			for _, m := range namePattern.FindAllStringSubmatch(text, -1) {
				v.names[s][m[1]+m[2]] = true
			}
			if f.entry[s].Exists() { // A file's path is also a module's name.
				v.words[s].add(wordPattern.FindAllString(f.path, -1))
			}
		}
		old := setOf(strings.Split(code[base], "\n"))
		for line := range strings.SplitSeq(code[head], "\n") {
			if !old[line] {
				v.changed.add(wordPattern.FindAllString(line, -1))
			}
		}
	}
	return v
}

// only reports whether a word is in the code of one side and not the other.
func (v *vocabulary) only(s side, word string) bool { return v.words[s][word] && !v.words[1-s][word] }

// alike reports whether two lists differ only in words that the change to the code drops or brings in.
func (v *vocabulary) alike(old, now []string) bool {
	return slices.EqualFunc(old, now, func(a, b string) bool {
		return a == b || wordPattern.MatchString(a) && wordPattern.MatchString(b) && (v.only(base, a) || v.only(head, b))
	})
}

// renamed is stricter than alike: the words that differ must be names in the code, so they are not expected values.
func (v *vocabulary) renamed(old, now []string) bool {
	return slices.EqualFunc(old, now, func(a, b string) bool {
		return a == b || v.names[base][a] && v.names[head][b] && v.only(head, b)
	})
}

// keeps reports whether the new text has all of the old one, renames aside. It may have more lines.
func (v *vocabulary) keeps(old, now string) bool {
	return v.alike(tokens(old), tokens(now)) || keepsLines(old, now, v.alike)
}

// keepsLines reports whether the new text has, in order, a line that is the same as each of the old one's.
func keepsLines(old, now string, same func(old, now []string) bool) bool {
	var wanted [][]string
	for line := range strings.Lines(old) {
		if t := tokens(line); len(t) > 0 {
			wanted = append(wanted, t)
		}
	}
	for line := range strings.Lines(now) {
		if len(wanted) > 0 && same(wanted[0], tokens(line)) {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}

var missingName = regexp.MustCompile(`(?m)^.*(?:AttributeError|ImportError|ModuleNotFoundError|NameError|` +
	`unexpected keyword argument|[Uu]ndefined(?::| reference| method| property| constant| function)|undeclared|is not a function|is not a constructor|is not defined|Cannot find module|(?:: |: command |" )not found\b).*$`)

// LacksName reports whether a test's output shows that it failed for want of a name that only one side's code has.
// In a language with no compiler, that is how a test fails to build.
func (c *Change) LacksName(output string, onBase bool) bool {
	other := base
	if onBase {
		other = head
	}
	for _, line := range missingName.FindAllString(output, -1) {
		for _, word := range wordPattern.FindAllString(line, -1) {
			if !commonWords[word] && !errorWords[word] && c.vocabulary.only(other, word) {
				return true
			}
		}
	}
	return false
}

var errorWords = setOf(strings.Fields(`AttributeError ImportError ModuleNotFoundError NameError TypeError Error
	ReferenceError Undefined property constant argument attribute Cannot cannot constructor defined find found got has keyword name named no No
	method NoneType object reference undeclared undefined unexpected`))
