package proof

import "fmt"

// NoMutantsIn begins the sentence of "Not proved" that names the changed files in languages without mutants. It would
// stand in every pull request of such a repository, so descriptions leave it to the proof.
const NoMutantsIn = "No mutants or spoilt expectations can be made in the language of "

// Edit replaces some bytes of a file, as the head has it.
type Edit struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Offset int    `json:"offset"`
	Length int    `json:"length"`
	Text   string `json:"text"`
}

// MutantCheck is what became of the wrong versions of the changed lines.
type MutantCheck struct {
	// Noticed counts those at which a test failed, or never ended.
	Noticed int `json:"noticed"`
	// Survivors has at most one for a line.
	Survivors []Survivor `json:"survivors,omitempty"`
	// AllTests is set if the survivors met every test. Otherwise they met those that the change proves by, brings or edits.
	AllTests bool `json:"allTests,omitempty"`
	// Unbuilt counts those that did not get as far as the tests, and Untried those for which there was no time.
	Unbuilt int `json:"unbuilt,omitempty"`
	Untried int `json:"untried,omitempty"`
}

// Survivor is a mutant that the tests did not notice.
type Survivor struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Was is the start of the head's code, and Now that of what stood in its place.
	Was string `json:"was"`
	Now string `json:"now"`
	// Undoes is set if the mutant is the base's version of a hunk.
	Undoes bool `json:"undoes,omitempty"`
}

// Place is the path with its line, as editors write them.
func (s Survivor) Place() string { return place(s.File, s.Line) }

// Change says in one line what the mutant did.
func (s Survivor) Change() string {
	switch {
	case s.Was == "":
		return s.Now + " put back"
	case s.Now == "":
		return s.Was + " left out"
	}
	return s.Was + " → " + s.Now
}

// Place is the path with its lines.
func (h Hunk) Place() string {
	if h.EndLine > h.StartLine {
		return fmt.Sprintf("%s-%d", place(h.File, h.StartLine), h.EndLine)
	}
	return place(h.File, h.StartLine)
}
