package database

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Withheld stands in for a value from a database.
const Withheld = "[database value]"

const (
	seenVersion = 1
	// shortestSeen is the length below which a value would too often be in a text by chance.
	shortestSeen = 8
	// maxSeenBytes bounds the values that one conversation can be shown.
	maxSeenBytes = 2 << 20
)

var (
	// commonplace values are dates, single words, and small letters alone: the names of tables, types and states.
	commonplace = regexp.MustCompile(`^(\d{4}-\d\d-\d\d([ T][\d:.+Z-]+)?|[A-Za-z_.]+|[a-z_ ]+)$`)
	// quoted finds the strings of a JSON value or of an error's message, and separators the parts of an array or a list.
	quoted     = regexp.MustCompile(`"([^"]+)"`)
	separators = regexp.MustCompile(`[,;{}()\[\]"\n]`)
)

// Seen has the distinctive values that the agent has been shown, so that they can be kept out of what it writes. That
// catches copying. It does not catch a short value, or one that was reworded or encoded.
//
// Its zero value is ready, and it is safe for concurrent use.
type Seen struct {
	mu     sync.Mutex
	values map[string]bool
	bytes  int
	masker *strings.Replacer // nil when it is out of date
}

// Full reports whether so much has been seen that no further query should run.
func (s *Seen) Full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytes > maxSeenBytes
}

// AddRows notes a result's values, but for those that the query itself spelt out.
func (s *Seen) AddRows(query string, result *Result) {
	for _, row := range result.Rows {
		for _, value := range row {
			switch {
			case value == nil || strings.HasPrefix(*value, "CREATE "): // SQLite's schema
			case strings.HasPrefix(*value, "{") || strings.HasPrefix(*value, "[") || strings.HasPrefix(*value, "("):
				s.add(query, separators.Split(*value, -1)...)
			default:
				s.add(query, *value)
			}
		}
	}
}

// AddError notes what an error quotes, since a failed cast shows the value that it failed on.
func (s *Seen) AddError(query string, err *QueryError) {
	for _, match := range quoted.FindAllStringSubmatch(err.Message, -1) {
		s.add(query, match[1])
	}
}

func (s *Seen) add(query string, values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values = map[string]bool{}
	}
	for _, value := range values {
		value = strings.Trim(value, ": \t\r\n…")
		if len(value) >= shortestSeen && !s.values[value] && !commonplace.MatchString(value) && !strings.Contains(query, value) {
			s.values[value] = true
			s.bytes += len(value)
			s.masker = nil
		}
	}
}

// Mask replaces the values in a text with [Withheld].
func (s *Seen) Mask(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.values) == 0 {
		return text
	}
	if s.masker == nil {
		var pairs []string
		longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
		for _, value := range slices.SortedFunc(maps.Keys(s.values), longestFirst) {
			for _, spelling := range spellings(value) {
				pairs = append(pairs, spelling, Withheld)
			}
		}
		s.masker = strings.NewReplacer(pairs...)
	}
	return s.masker.Replace(text)
}

// Brings reports whether a file's new content has a value that its old content did not.
func (s *Seen) Brings(before, after string) bool {
	if s.Mask(after) == after {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for value := range s.values {
		in := func(text string) bool {
			return slices.ContainsFunc(spellings(value), func(spelling string) bool { return strings.Contains(text, spelling) })
		}
		if in(after) && !in(before) {
			return true
		}
	}
	return false
}

// quoting gives a value as the model is shown it, and as it stands in a call's arguments or in most languages' strings.
var quoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

func spellings(value string) []string {
	return slices.Compact([]string{quoting.Replace(value), value})
}

type savedSeen struct {
	Version int      `json:"version"`
	Values  []string `json:"values"`
}

// MarshalJSON writes the values themselves, so its output is as private as they are.
func (s *Seen) MarshalJSON() ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return json.Marshal(savedSeen{seenVersion, slices.Sorted(maps.Keys(s.values))})
}

// UnmarshalJSON adds the values that MarshalJSON wrote.
func (s *Seen) UnmarshalJSON(data []byte) error {
	var saved savedSeen
	if err := json.Unmarshal(data, &saved); err != nil {
		return fmt.Errorf("read the list of database values: %w", err)
	} else if saved.Version != seenVersion {
		return fmt.Errorf("the list of database values has format %d, not %d: run the newer Errand", saved.Version, seenVersion)
	}
	s.add("", saved.Values...)
	return nil
}
