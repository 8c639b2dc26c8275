package proof

// Review is what came of the independent review. No verdict rests on any of it.
type Review struct {
	// Model is the reviewer's part of what the gateway metered.
	Model Model `json:"model"`
	// Tree is the one that the reviewer read. It is not the head's if the author has changed something since.
	Tree string `json:"tree,omitempty"`
	// Unfinished says why the reviewer submitted nothing. Without it, no findings means that it claims to have none.
	Unfinished string          `json:"unfinished,omitempty"`
	Findings   []ReviewFinding `json:"findings,omitempty"`
}

// ReviewFinding is a fault that the reviewer claims to have found.
type ReviewFinding struct {
	Claims ReviewClaims `json:"claims"`
	// Observed is absent if the reviewer wrote no test for it.
	Observed *ReviewerTest `json:"observed,omitempty"`
}

// ReviewClaims are models' words, which Errand has not checked.
type ReviewClaims struct {
	// Summary, Path and Line are the reviewer's.
	Summary string `json:"summary"`
	Path    string `json:"path,omitempty"`
	Line    int    `json:"line,omitempty"`
	// AuthorReply is absent if the author gave none.
	AuthorReply string `json:"authorReply,omitempty"`
}

// Place is the path with its line, as editors write them.
func (c ReviewClaims) Place() string { return place(c.Path, c.Line) }

// ReviewerTest is a test file of the reviewer's, with what Errand saw when it ran that in fresh sandboxes.
type ReviewerTest struct {
	Path string `json:"path"`
	// Source is the file as it was run. It is no part of the change, and is absent if it was refused.
	Source     string `json:"source,omitempty"`
	Executable bool   `json:"executable,omitempty"`
	// Command is the one that ran it, and Tests are its tests in that command's report: those that failed, if any did.
	Command string   `json:"command,omitempty"`
	Tests   []string `json:"tests,omitempty"`
	// Alone are the arguments with which the command runs only those, where it can.
	Alone []string `json:"alone,omitempty"`
	// Base and Reviewed are its results on the base, and on the tree that the reviewer read.
	Base     Status `json:"base"`
	Reviewed Status `json:"reviewed"`
	// Head is its result on the head. Only a test that failed on the reviewed tree is run on a later one.
	Head Status `json:"head,omitempty"`
	// Detail says why a result is no plain pass or fail, and Failure is what the test said as it failed.
	Detail  string `json:"detail,omitempty"`
	Failure string `json:"failure,omitempty"`
	Runs    []Run  `json:"commands,omitempty"`
}

// Failed reports whether the test bore its finding out on the tree that the reviewer read.
func (t ReviewerTest) Failed() bool { return t.Reviewed == Fail || t.Reviewed == TimedOut }

// Stands reports whether the test failed, and has not been seen to pass on the head.
func (t ReviewerTest) Stands() bool { return t.Failed() && t.Head != Pass }

// Account says what was observed, in words that follow the test's name.
func (t ReviewerTest) Account() string {
	does := map[Status]string{Pass: "passes", Fail: "fails", TimedOut: "hangs", NoBuild: "does not build"}
	verb := func(s Status) string {
		if word, plain := does[s]; plain {
			return word
		}
		return "gives no result"
	}
	var text string
	switch {
	case t.Reviewed == NotRun && t.Base == NotRun:
		text = "was not run"
	case t.Head == t.Reviewed:
		text = verb(t.Head) + " on the head, and " + verb(t.Base) + " on the base"
	default:
		text = verb(t.Reviewed) + " on the change as it was reviewed, and " + verb(t.Base) + " on the base"
		if t.Head != "" {
			text += "; it " + verb(t.Head) + " on the head"
		}
	}
	if t.Detail != "" {
		text += " (" + t.Detail + ")"
	}
	return text
}
