package message

import (
	"slices"
	"strconv"
	"strings"
)

// EgressLine returns the line of a repository's file that allows the awaited hosts, and all that it allowed before.
func (v jobView) EgressLine() string {
	entries := slices.Concat(v.Wait.Listed, v.Wait.Hosts)
	for i, entry := range entries {
		if strings.ContainsAny(entry, "*[:") { // YAML would read these as its own
			entries[i] = strconv.Quote(entry)
		}
	}
	return "egress: [" + strings.Join(entries, ", ") + "]"
}
