package sandbox

import (
	"context"
	"time"
)

// SparesFolder is where a backend that keeps its workspaces in a folder of the server's keeps its spares, within that.
const SparesFolder = ".spares"

// Lender is a Backend that keeps spares: [Root] folders that were filled ahead of need, each lent to one workspace at a
// time. When that workspace is removed the spare may be taken back, less every file that is not exactly as it was sealed.
// So a borrower may find files missing, but never one that a sandbox has touched.
type Lender interface {
	// MaxSpares is how many of one stock it keeps. One that keeps none may still have some to discard.
	MaxSpares() int
	// Spares returns those that are not lent, the most recently used first.
	Spares(ctx context.Context) ([]Spare, error)
	// Seal turns a closed workspace, in which nothing untrusted has run, into a spare. Its Home is dropped. The note is
	// kept out of every sandbox's reach.
	Seal(ctx context.Context, workspaceID string, label Label, note []byte) error
	// Lend makes a spare the Root of a new workspace. It fails with CodeNotFound if another has taken the spare, and
	// with CodeBusy if the workspace exists.
	Lend(ctx context.Context, spareID, workspaceID string) (Loan, error)
	// Return is [Backend.Remove] in two halves. The workspace's id is free after the first, and its files are gone once
	// finish, which must be called, has returned.
	Return(ctx context.Context, workspaceID string) (finish func() error, err error)
	// Discard deletes a spare. One that has gone is a success.
	Discard(ctx context.Context, spareID string) error
}

// Loan describes a spare that has been lent.
type Loan struct {
	Note []byte
	// Missing are the files and whole folders that it has lost since it was sealed, by their paths from Root.
	Missing []string
}

// Label says what a spare holds, in lower-case letters and digits.
type Label struct {
	// Stock names the spares that stand in for each other, of which a backend keeps only so many.
	Stock   string
	Version string
}

// Spare is an entry of a lender's listing. One with no label can only be discarded.
type Spare struct {
	ID string
	Label
	LastUsed time.Time
}

// LenderOf returns the backend's spares, or nil.
func LenderOf(backend Backend) Lender {
	if r, routed := backend.(route); routed {
		backend = r.Backend
	}
	lender, _ := backend.(Lender)
	return lender
}
