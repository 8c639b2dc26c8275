// Package redact removes secrets from text and streams before they are stored, and details of the host before they
// are published.
//
// A secret is found as it stands, JSON- or URL-escaped, and in base64 of either alphabet at any alignment, also when
// lines are wrapped. Each long line of a multi-line value is a secret of its own. GitHub's tokens are found by their
// shape, known or not. This guards against accidents: a program that means to leak a value can always encode it anew.
package redact

import (
	"slices"
	"sync"
)

// Mask stands in for a secret.
const Mask = "[redacted]"

const (
	// minSecret keeps a placeholder key such as "none" from blanking ordinary words.
	minSecret = 6
	// minFound is the length below which an occurrence may well be chance, so that Find leaves it out.
	minFound = 8
	// maxAdded bounds memory. Installation tokens last an hour, and those that drop out are still caught by shape.
	maxAdded = 1024
)

// A Redactor replaces secrets with [Mask]. It is safe for concurrent use.
type Redactor struct {
	vault *vault
	// hostRules are those of a redactor for published text.
	hostRules []*rule

	mu      sync.Mutex
	version int
	matcher *matcher
}

// vault holds the secrets that a redactor shares with those derived from it.
type vault struct {
	mu      sync.Mutex
	version int
	fixed   []*rule
	added   []addedSecret // oldest first
}

type addedSecret struct {
	value string
	rules []*rule
}

// New returns a redactor that knows the secrets for good. Values of fewer than six bytes are ignored.
func New(secrets ...string) *Redactor {
	v := &vault{fixed: tokenRules()}
	for _, secret := range secrets {
		v.fixed = append(v.fixed, secretRules(secret)...)
	}
	return &Redactor{vault: v}
}

// Add teaches short-lived secrets to r, to its open writers, and to every redactor related to it by
// [Redactor.Published]. The 1,024 most recently added are kept; adding one again makes it the most recent.
func (r *Redactor) Add(secrets ...string) {
	v := r.vault
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, secret := range secrets {
		if i := slices.IndexFunc(v.added, func(a addedSecret) bool { return a.value == secret }); i >= 0 {
			known := v.added[i]
			v.added = append(slices.Delete(v.added, i, i+1), known)
		} else if rules := secretRules(secret); len(rules) > 0 {
			v.added = append(v.added, addedSecret{secret, rules})
			v.version++
		}
	}
	v.added = slices.Delete(v.added, 0, max(0, len(v.added)-maxAdded))
}

// Replacement names a host path or an id, and what is published in its place.
type Replacement struct {
	// Literal is a path if it starts with a slash, and then matches only as the whole start of a path. Any other
	// literal matches unless it is part of a longer word. Literals of fewer than four bytes are ignored.
	Literal string
	With    string
}

// Published derives a redactor for text that leaves the server. Besides all that r replaces, now or later, it
// replaces the given literals, Azure resource paths, and the account ids in AWS ARNs.
func (r *Redactor) Published(replacements ...Replacement) *Redactor {
	rules := slices.Clone(r.hostRules)
	if len(rules) == 0 {
		rules = cloudRules()
	}
	for _, replacement := range replacements {
		if rule := literalRule(replacement); rule != nil {
			rules = append(rules, rule)
		}
	}
	return &Redactor{vault: r.vault, hostRules: rules}
}

// Bytes returns a redacted copy of text.
func (r *Redactor) Bytes(text []byte) []byte {
	out, _, _ := r.current().rewrite(make([]byte, 0, len(text)), window{text: text, final: true}, 0, 0)
	return out
}

// String returns text, redacted.
func (r *Redactor) String(text string) string {
	return string(r.Bytes([]byte(text)))
}

// Find returns the offset of each occurrence of a secret given to [New] or [Redactor.Add], in order. Text that only
// has a token's shape is not reported, nor is a value so short that it could occur by chance.
func (r *Redactor) Find(text []byte) []int {
	var offsets []int
	covered := 0
	r.current().scan(window{text: text, final: true}, 0, func(start int, h hit) {
		if !h.known || h.end-start < minFound {
			return
		}
		if start >= covered {
			offsets = append(offsets, start)
		}
		covered = max(covered, h.end)
	})
	return offsets
}

// current returns a matcher for the secrets known at this moment.
func (r *Redactor) current() *matcher {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := r.vault
	v.mu.Lock()
	defer v.mu.Unlock()
	if r.matcher == nil || r.version != v.version {
		rules := slices.Clone(v.fixed)
		for _, secret := range v.added {
			rules = append(rules, secret.rules...)
		}
		r.matcher = newMatcher(append(rules, r.hostRules...))
		r.version = v.version
	}
	return r.matcher
}
