package job

// Reproduction is a test that Errand has seen fail on the mainline, from which a fix on the same thread starts.
type Reproduction struct {
	Job string `json:"job"`
	// Patch is the key of the change that adds it.
	Patch string `json:"patch"`
}

// Tried is the outcome of an attempt to reproduce a bug, whether or not it did.
const Tried Outcome = "reproduction"

const (
	// NoteReproduced tells the agent that its files have such a test already.
	NoteReproduced InputKind = "reproduced"
	// NoteReproducedEarlier shows it one that no longer fits them.
	NoteReproducedEarlier InputKind = "reproduced-earlier"
	// EntryReproduction is the step that put it there.
	EntryReproduction EntryKind = "reproduction"
)
