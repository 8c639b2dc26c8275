package report

import (
	"encoding/json"
	"errors"
	"path"

	"github.com/errand-bot/errand/jobs/proof"
)

// event is a line that one of Errand's own reporters writes.
type event struct {
	// Event is "start", "pass", "fail" or "skip" for a test, "unloaded" or "crashed" for a suite, and "end" for the run.
	Event string `json:"event"`
	// ID ties a test's events together. Without one, the event is a test of its own.
	ID                                     string
	Suite, Name, Declared, Variant, Source string
	// Message, at the end, says why the runner stopped before its last test.
	Output, Message string
}

// Events reads the JSON lines that Errand's own reporters write for runners which have no report. They are written as
// the tests run, so a test that starts and never ends has failed.
func Events(data []byte) (*Tests, error) {
	t, places, ended, began := &Tests{}, map[string]int{}, false, false
	for line := range Lines(data) {
		var e event
		if json.Unmarshal([]byte(line), &e) != nil || e.Event == "" {
			t.Incomplete = "a line of the runner's results cannot be read"
			continue
		}
		if t.Overflows(0) {
			return nil, ErrTooMany
		}
		began = true
		switch e.Event {
		case "end":
			ended = true
			if e.Message != "" {
				t.Incomplete = e.Message
			}
		case "unloaded":
			t.Broken = append(t.Broken, Broken{Name: e.Suite, Status: proof.NoBuild, Output: kept(e.Output)})
		case "crashed":
			t.Broken = append(t.Broken, Broken{Name: e.Suite, Status: proof.Fail, Output: kept(e.Output)})
		case "start", "pass", "fail", "skip":
			place, known := places[e.ID]
			if !known || e.ID == "" {
				place = len(t.Cases)
				places[e.ID] = place
				t.Cases = append(t.Cases, Case{Suite: e.Suite, Name: e.Name, Declared: e.Declared, Variant: e.Variant, Source: short(e.Source)})
			}
			e.settle(&t.Cases[place])
		default:
			t.Incomplete = "a line of the runner's results cannot be read"
		}
	}
	if !began {
		return nil, errors.New("the runner wrote no results")
	}
	for i := range t.Cases {
		if c := &t.Cases[i]; c.Status == "" {
			c.Status = proof.Fail
			Keep(&c.Output, NeverEnded)
		}
	}
	if !ended {
		t.Incomplete = "the runner ended before all its tests had run"
	}
	return t.Numbered(), nil
}

// settle gives a test its result. A failure is never overwritten.
func (e event) settle(c *Case) {
	if e.Event == "start" {
		return
	}
	if c.Status != proof.Fail {
		c.Status = proof.Status(e.Event)
	}
	if e.Output != "" {
		Keep(&c.Output, colour.ReplaceAllString(e.Output, ""))
	}
	if c.Message == "" && e.Message != "" {
		c.Message = kept(e.Message)
	}
}

func kept(text string) (output string) {
	Keep(&output, colour.ReplaceAllString(text, ""))
	return output
}

// Within names the tests after the folder in which their runner started, so that those of two projects stay apart.
func (t *Tests) Within(folder string) *Tests {
	if folder == "." {
		return t
	}
	inside := func(name *string) {
		if *name != "" {
			*name = path.Join(folder, *name)
		}
	}
	for i := range t.Cases {
		c := &t.Cases[i]
		c.Suite = path.Join(folder, c.Suite)
		inside(&c.Source)
		inside(&c.File)
	}
	for i := range t.Broken {
		inside(&t.Broken[i].Name)
	}
	for i := range t.CutOff {
		inside(&t.CutOff[i])
	}
	return t
}
