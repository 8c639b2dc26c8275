package redact

import (
	"bytes"
	"regexp"
	"strings"
)

const (
	// GitHub's tokens have 36 to about 520 bytes after their prefix.
	minTokenBody = 36
	maxTokenBody = 2048
	maxResource  = 1024
	maxARNField  = 32
	accountLen   = 12
	guidLen      = 36
	// workspace is the worktree's path in every sandbox, so it says nothing of the host, even if the host has one too.
	workspace = "/workspace"
)

// after makes a rule that hands what follows prefix, at `next`, to rest.
func after(prefix string, rest func(w window, start, next int) hit) *rule {
	return &rule{prefix, func(w window, start int) hit {
		n := min(len(prefix), len(w.text)-start)
		switch {
		case string(w.text[start:start+n]) != prefix[:n]:
			return hit{}
		case n < len(prefix):
			return w.ranOut()
		}
		return rest(w, start, start+n)
	}}
}

func tokenRules() []*rule {
	var rules []*rule
	for _, prefix := range []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"} {
		rules = append(rules, after(prefix, matchToken))
	}
	return rules
}

func matchToken(w window, start, next int) hit {
	limit := maxTokenBody
	// Where the prefix soon comes again, its own match covers the rest. Reading far from each would be slow.
	if bytes.Contains(w.text[next:min(len(w.text), next+minTokenBody)], w.text[start:next]) {
		limit = minTokenBody
	}
	n := run(w.text[next:], limit, isDotted)
	if next+n == len(w.text) && n < limit && !w.final {
		return w.ranOut()
	}
	body := bytes.TrimRight(w.text[next:next+n], ".")
	if len(body) < minTokenBody {
		return hit{}
	}
	// "highs_and_lows_…" is a name in snake case.
	snakeCase := run(body, minTokenBody, isAlnum) < minTokenBody && bytes.Equal(body, bytes.ToLower(body))
	if start > 0 && isLetter(w.text[start-1]) && snakeCase {
		return hit{}
	}
	return hit{end: next + len(body), with: Mask}
}

func cloudRules() []*rule {
	return []*rule{
		after("/subscriptions/", matchAzureResource),
		after("/SUBSCRIPTIONS/", matchAzureResource),
		after("arn:aws", matchARN),
	}
}

var guid = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

func matchAzureResource(w window, _, next int) hit {
	if n := run(w.text[next:], guidLen, isName); next+n == len(w.text) && n < guidLen {
		return w.ranOut()
	} else if !guid.Match(w.text[next : next+n]) {
		return hit{}
	}
	n := run(w.text[next:], maxResource, func(b byte) bool { return isDotted(b) || b == '/' })
	if next+n == len(w.text) && n < maxResource && !w.final {
		return w.ranOut()
	}
	return hit{end: next + len(bytes.TrimRight(w.text[next:next+n], ".")), with: "[azure-resource]"}
}

// matchARN replaces the account in arn:PARTITION:SERVICE:REGION:ACCOUNT.
func matchARN(w window, start, next int) hit {
	for range 3 {
		next += run(w.text[next:], maxARNField, isName)
		if next == len(w.text) {
			return w.ranOut()
		}
		if w.text[next] != ':' {
			return hit{}
		}
		next++
	}
	n := run(w.text[next:], accountLen+1, isDigit)
	switch {
	case next+n == len(w.text) && !w.final:
		return w.ranOut()
	case n != accountLen:
		return hit{}
	}
	return hit{end: next + n, with: string(w.text[start:next]) + "[account]"}
}

// gluedSeparator matches what ends in a letter or digit and yet comes before a new word: a flag such as -I, an
// escaped line break, a percent escape or a colour code.
var gluedSeparator = regexp.MustCompile(`(\s-[A-Za-z]|\\[nrt]|%[[:xdigit:]]{2}|\x1b\[[0-9;]*[A-Za-z])$`)

func literalRule(r Replacement) *rule {
	literal, isPath, inWord := r.Literal, strings.HasPrefix(r.Literal, "/"), isAlnum
	if isPath {
		literal, inWord = strings.TrimRight(literal, "/"), isName
	}
	if _, ok := keyOf(literal); !ok || literal == workspace {
		return nil
	}
	return after(literal, func(w window, start, next int) hit {
		before, rest := w.text[max(0, start-lookBehind):start], w.text[next:]
		if len(before) > 0 {
			last := before[len(before)-1]
			// In a diff, "-/path" and "+/path" begin a path; "./path" and "~/path" do not.
			glued := isAlnum(last) || isPath && strings.IndexByte("._~", last) >= 0
			if glued && !gluedSeparator.Match(before) {
				return hit{}
			}
		}
		// A dot ends a sentence unless an extension follows it.
		if isPath && len(rest) > 0 && rest[0] == '.' {
			rest = rest[1:]
		}
		switch {
		case len(rest) == 0 && !w.final:
			return w.ranOut()
		case len(rest) > 0 && inWord(rest[0]):
			return hit{}
		}
		return hit{end: next, with: r.With}
	})
}
