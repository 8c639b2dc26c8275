package proof

import (
	"fmt"

	"github.com/errand-bot/errand/jobs/version"
)

// Toolchain is a program that the commands used.
type Toolchain struct {
	Name string `json:"name"`
	// Version is its own statement of that, as printed in the sandbox.
	Version string `json:"version"`
	// Wanted is the version or range that the repository asks for, and WantedBy where it says so.
	Wanted   string `json:"wanted,omitempty"`
	WantedBy string `json:"wantedBy,omitempty"`
	// Substitute says why the version is not the wanted one, if it is not.
	Substitute string `json:"substitute,omitempty"`
	// Fetched is absent for one that the sandbox's machine or image has.
	Fetched *Fetched `json:"fetched,omitempty"`
}

// Fetched is a toolchain as it was downloaded. A replay asks for the same packages, and holds them against the hashes.
type Fetched struct {
	// Supplier is "conda", "go" or "npm".
	Supplier string `json:"supplier"`
	Release  string `json:"release"`
	// Arch is the processor, as Go names it.
	Arch     string    `json:"arch"`
	Packages []Package `json:"packages"`
}

// Package is one archive of a toolchain.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Build   string `json:"build,omitempty"`
	SHA256  string `json:"sha256"`
}

// Disclosure is the sentence that tells of a substitute, or "".
func (t Toolchain) Disclosure() string {
	switch {
	case t.Substitute == "":
		return ""
	case t.Version == "":
		return fmt.Sprintf("%s asks for %s %s, and there is none: %s.", t.WantedBy, t.Name, t.Wanted, t.Substitute)
	}
	return fmt.Sprintf("%s asks for %s %s, but the commands had %s: %s.", t.WantedBy, t.Name, t.Wanted, version.Find(t.Version), t.Substitute)
}
