package workspace

import "regexp"

// noSpace is how programs report ENOSPC: in the C library's words, in Go's and Node's, and in SQLite's.
var noSpace = regexp.MustCompile(`[Nn]o space left on device|ENOSPC|database or disk is full`)

// reportNoSpace passes on that a command blames its failure on a full disk.
func (f *Factory) reportNoSpace(result Result) {
	if f.config.OnNoSpace != nil && result.ExitCode != 0 && noSpace.Match(result.Log) {
		f.config.OnNoSpace()
	}
}
