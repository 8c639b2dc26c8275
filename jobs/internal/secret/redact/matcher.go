package redact

const (
	// keyLen is how many bytes of a rule's prefix, white space apart, decide where the rule is tried.
	keyLen = 4
	// lookBehind is how far before its start a rule may look.
	lookBehind = 24
)

// A rule recognises one thing to replace.
type rule struct {
	// prefix is how every match begins. It has at least keyLen bytes that are not white space, the first among them.
	prefix string
	match  func(w window, start int) hit
}

// A window is the part of a stream that is in memory.
type window struct {
	text []byte
	// final is set when nothing follows text.
	final bool
}

// A hit is a rule's answer. The zero value is no match.
type hit struct {
	end  int
	with string
	// known marks a secret's own value, as opposed to a shape or a detail of the host.
	known bool
	// undecided means that the answer depends on bytes still to come.
	undecided bool
}

// ranOut is the answer of a rule that needs more text than there is.
func (w window) ranOut() hit { return hit{undecided: !w.final} }

// A matcher tries many rules in one pass, at a cost per byte that does not grow with their number. It is immutable.
type matcher struct {
	filter  [1 << 16]bool
	byKey   map[uint32][]*rule
	byFirst [256][]*rule
}

func newMatcher(rules []*rule) *matcher {
	m := &matcher{byKey: make(map[uint32][]*rule)}
	for _, r := range rules {
		key, _ := keyOf(r.prefix)
		m.filter[slot(key)] = true
		m.byKey[key] = append(m.byKey[key], r)
		m.byFirst[r.prefix[0]] = append(m.byFirst[r.prefix[0]], r)
	}
	return m
}

// isBlank is true of white space and control characters. Keys leave them out, so that a wrapped line hides no key.
func isBlank(b byte) bool { return b <= ' ' }

// keyOf reports false if prefix cannot begin a rule.
func keyOf(prefix string) (uint32, bool) {
	var key uint32
	n := 0
	for i := 0; i < len(prefix) && n < keyLen; i++ {
		if !isBlank(prefix[i]) {
			key = key<<8 | uint32(prefix[i])
			n++
		}
	}
	return key, n == keyLen && !isBlank(prefix[0])
}

func slot(key uint32) uint16 { return uint16(key * 0x9E3779B1 >> 16) }

// rewrite appends to out the redacted form of w.text, as far as it is decided. It looks for matches at from and
// after, and writes nothing that lies before done. It returns both positions for the next call.
func (m *matcher) rewrite(out []byte, w window, from, done int) (_ []byte, nextFrom, nextDone int) {
	from = m.scan(w, from, func(start int, h hit) {
		// Overlapping matches merge, so that no part of either shows.
		if start >= done {
			out = append(append(out, w.text[done:start]...), h.with...)
		}
		done = max(done, h.end)
	})
	if from > done {
		out, done = append(out, w.text[done:from]...), from
	}
	return out, from, done
}

// scan reports the longest match at each position from `from` on, and returns the first position that is undecided.
func (m *matcher) scan(w window, from int, found func(start int, h hit)) int {
	decide := func(rules []*rule, start int) bool {
		h := longest(rules, w, start)
		if h.end > 0 {
			found(start, h)
		}
		return !h.undecided
	}
	var key uint32
	for i := from; ; {
		i, key = m.nextKey(w.text, i, key)
		if i < 0 {
			break
		}
		if rules := m.byKey[key]; rules != nil {
			if start := stepBack(w.text, from, i, keyLen); !decide(rules, start) {
				return start
			}
		}
	}
	// The last bytes are too few for a key, but may begin one.
	for i := stepBack(w.text, from, len(w.text), keyLen-1); i < len(w.text); i++ {
		if !decide(m.byFirst[w.text[i]], i) {
			return i
		}
	}
	return len(w.text)
}

// nextKey is the hot loop. It returns the end of the next key that passes the filter, or -1.
func (m *matcher) nextKey(text []byte, from int, key uint32) (int, uint32) {
	filter := &m.filter
	for i, b := range text[from:] {
		if isBlank(b) {
			continue
		}
		key = key<<8 | uint32(b)
		if filter[slot(key)] {
			return from + i + 1, key
		}
	}
	return -1, key
}

// stepBack returns the position of the nth byte before end that is not blank, or start if there are fewer.
func stepBack(text []byte, start, end, n int) int {
	for end > start && n > 0 {
		end--
		if !isBlank(text[end]) {
			n--
		}
	}
	return end
}

func longest(rules []*rule, w window, start int) hit {
	var best hit
	known := false
	for _, r := range rules {
		h := r.match(w, start)
		if h.undecided {
			return h
		}
		known = known || h.known
		if h.end > best.end {
			best = h
		}
	}
	best.known = known
	return best
}
