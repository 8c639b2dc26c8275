// Package stray sorts out the files whose place in a change is in doubt: litter that git would let in, and the agent's
// own work that git would keep out.
//
// A new file is suspected of being litter if it is what a run leaves: by its content, because a command sends its output
// there, or failing those by its name. It is cleared by a sign that it is wanted: the agent typed it, the base keeps the
// like beside it, or a test reads it. A file that nothing marks as a run's output is never suspected, so lock files,
// generated code and golden files get in unasked.
//
// Every answer is only a suspicion. The agent is told of each file that is named here and has the last word, by adding it
// to git's index. The package reads nothing but what it is handed.
package stray

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

// Read returns a file's content, or nil if that cannot be had.
type Read func(path string) []byte

// Change is what is known of the files that some work adds.
type Change struct {
	// Added are the new files, and Tracked those that were there before.
	Added, Tracked []string
	// Captured has the names into which the agent's commands sent a run's messages: see [Captured].
	Captured []string
	Policy   *policy.Policy
	// Read reads the files as they are after the change.
	Read Read
}

// Pile is a file that is litter, or a new folder that holds nothing else.
type Pile struct {
	// Name ends in a slash for a folder.
	Name  string
	Files []string
}

// Litter returns those of the added files that runs and tools leave behind, in order of their names.
func Litter(change Change) []Pile {
	s := newSorter(change)
	var litter []string
	// wanted are the folders that hold a new file which is not litter.
	wanted := map[string]bool{}
	for _, file := range change.Added {
		if s.isLitter(file) {
			litter = append(litter, file)
		} else {
			markFolders(wanted, file)
		}
	}
	piles := map[string][]string{}
	for _, name := range litter {
		top := name
		for dir := path.Dir(name); dir != "." && !s.oldFolders[dir] && !wanted[dir]; dir = path.Dir(dir) {
			top = dir + "/"
		}
		piles[top] = append(piles[top], name)
	}
	var found []Pile
	for _, name := range slices.Sorted(maps.Keys(piles)) {
		found = append(found, Pile{Name: name, Files: piles[name]})
	}
	return found
}

// sorter tells litter from work. It keeps its answers, so that many new files do not make it read one again and again.
type sorter struct {
	Change
	// all has the files before and after the change, and oldFolders the folders before it.
	all, oldFolders map[string]bool
	// alike has the tracked files by their extension and each folder of their neighbourhood.
	alike map[[2]string][]string
	// namesakes has all files by their paths without an extension.
	namesakes     map[string][]string
	isCheckOutput func(file string) bool

	// parsed counts the bytes that the readers of reports have been given.
	parsed int
	// ordinaryFiles counts those that were read and showed no sign.
	ordinaryFiles int
	contents      map[string]content
	toolsFolders  map[string]bool
	testWords     map[string]map[string]bool
}

func newSorter(change Change) *sorter {
	s := &sorter{
		Change: change, all: map[string]bool{}, oldFolders: map[string]bool{}, alike: map[[2]string][]string{},
		namesakes: map[string][]string{},
		contents:  map[string]content{}, toolsFolders: map[string]bool{}, testWords: map[string]map[string]bool{},
	}
	for _, file := range slices.Concat(change.Tracked, change.Added) {
		s.all[file] = true
		s.namesakes[withoutExtension(file)] = append(s.namesakes[withoutExtension(file)], file)
	}
	for _, file := range change.Tracked {
		markFolders(s.oldFolders, file)
		for _, key := range neighbourhood(file) {
			s.alike[key] = append(s.alike[key], file)
		}
	}
	// A folder that the base has is a command's input, whatever option comes before it.
	s.isCheckOutput = Among(slices.DeleteFunc(checkOutputs(change.Policy), func(name string) bool { return s.oldFolders[name] }))
	return s
}

// markFolders adds every folder that holds a file.
func markFolders(folders map[string]bool, file string) {
	for dir := path.Dir(file); dir != "." && !folders[dir]; dir = path.Dir(dir) {
		folders[dir] = true
	}
}

// neighbourhood pairs a file's extension with its folder and the one above, which takes in a layout with a folder for
// each test case.
func neighbourhood(file string) [][2]string {
	dir := path.Dir(file)
	if above := path.Dir(dir); above != "." {
		return [][2]string{{dir, path.Ext(file)}, {above, path.Ext(file)}}
	}
	return [][2]string{{dir, path.Ext(file)}}
}

func (s *sorter) isLitter(file string) bool {
	name := path.Base(file)
	switch {
	case s.inToolsFolder(file):
		return true
	case isHandWritten(file) && !toolsFile.MatchString(name):
		return false
	case s.isCheckOutput(file):
		return true
	case toolsFile.MatchString(name):
		return !s.resemblesTracked(file)
	case inFolder(file, fixturesFolder), fixtureExtension.MatchString(extension(name)):
		return false
	case s.contentOf(file) == program:
		return !s.resemblesTracked(file) // a test that names a program is likelier to build it than to need it stored
	case s.contentOf(file) != ordinary, isLitterName(file), slices.Contains(s.Captured, name):
		return !s.resemblesTracked(file) && !s.isTestData(file)
	}
	return false
}

func (s *sorter) contentOf(file string) content {
	found, isKnown := s.contents[file]
	if isKnown || s.ordinaryFiles == maxOrdinary {
		return found
	}
	s.contents[file] = s.recognise(s.Read(file))
	if s.contents[file] == ordinary {
		s.ordinaryFiles++
	}
	return s.contents[file]
}

// inToolsFolder reports whether a file lies in a new folder that a tool made for itself.
func (s *sorter) inToolsFolder(file string) bool {
	dir := path.Dir(file)
	if dir == "." || s.oldFolders[dir] {
		return false
	}
	found, isKnown := s.toolsFolders[dir]
	if !isKnown {
		found = s.inToolsFolder(dir) || s.isToolsFolder(dir)
		s.toolsFolders[dir] = found
	}
	return found
}

func (s *sorter) isToolsFolder(dir string) bool {
	inside := func(marker string) bool { return s.all[path.Join(dir, marker)] }
	beside := func(manifest string) bool { return s.all[path.Join(path.Dir(dir), manifest)] }
	name, index := path.Base(dir), path.Join(dir, "index.html")
	isReport := s.all[index] && !inFolder(index, fixturesFolder) && (name == "coverage" || s.contentOf(index) != ordinary)
	return isReport || toolsFolder.MatchString(name) || slices.ContainsFunc(folderMarkers, inside) ||
		slices.ContainsFunc(known.OutputFolders[name], beside)
}

// maxCompared is how many of a file's neighbours are looked at.
const maxCompared = 50

// resemblesTracked reports whether the base keeps such files there: with the same extension, and the same sort of name or
// content. Among tests the extension will do, unless the content shows a report or a program.
func (s *sorter) resemblesTracked(file string) bool {
	own := s.contentOf(file)
	resembles := func(other string) bool {
		switch {
		case isLitterName(file) && isLitterName(other):
			return true
		case own == ordinary:
			return s.Policy.IsTestFile(file)
		}
		return s.contentOf(other) == own
	}
	return slices.ContainsFunc(neighbourhood(file), func(key [2]string) bool {
		others := s.alike[key]
		return slices.ContainsFunc(others[:min(len(others), maxCompared)], resembles)
	})
}

// isTestData reports whether a test reads a file. One that does not lie among the tests must be beside the test that
// names it, since tests also name what the program writes.
func (s *sorter) isTestData(file string) bool {
	if !s.Policy.IsTestFile(file) {
		return s.wordsOfTests(path.Dir(file))[path.Base(file)]
	}
	// A test may find its files by a pattern such as *.out, or by the names of its inputs.
	return s.wordsOfTests("")[path.Base(file)] || s.wordsOfTests("")["*"+path.Ext(file)] || s.hasInput(file)
}

// hasInput reports whether a file has data of the same name beside it, as sum.out has sum.in.
func (s *sorter) hasInput(file string) bool {
	return slices.ContainsFunc(s.namesakes[withoutExtension(file)], func(other string) bool {
		return other != file && path.Ext(other) != "" && !isHandWritten(other) && !isLitterName(other) && s.contentOf(other) == ordinary
	})
}

func withoutExtension(file string) string { return strings.TrimSuffix(file, path.Ext(file)) }

var redirection = regexp.MustCompile(`(?:[\s\d&]>>?|\btee(?: -a)? ) *\S+`)

// wordsOfTests returns what may be names of files in the tests of one folder, or with "" in all tests. What a test
// sends its output to is not among them.
func (s *sorter) wordsOfTests(dir string) map[string]bool {
	if s.testWords[dir] != nil {
		return s.testWords[dir]
	}
	words := map[string]bool{}
	parts := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+@*", r)
	}
	for file := range s.all {
		if (dir != "" && path.Dir(file) != dir) || !isHandWritten(file) || !s.Policy.IsTestFile(file) || s.inToolsFolder(file) {
			continue
		}
		for word := range strings.FieldsFuncSeq(redirection.ReplaceAllString(string(s.Read(file)), " "), parts) {
			if strings.Contains(word, ".") {
				words[strings.Clone(word)] = true
			}
		}
	}
	s.testWords[dir] = words
	return words
}
