package workspace

import "unsafe"

// LogText is the Log as a string. It is no copy, since a log can be many megabytes, and nothing writes to one.
func (r Result) LogText() string { return unsafe.String(unsafe.SliceData(r.Log), len(r.Log)) }
