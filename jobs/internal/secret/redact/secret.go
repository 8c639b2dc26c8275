package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

const (
	// minLine is the length from which one line of a multi-line value is a secret by itself.
	minLine = 16
	// A match goes on over a line break once it is wrapAfter bytes long, or if the line ends in wrappedRun bytes of
	// base64. Without this, any line whose last letter begins a secret would be held back until the next one.
	wrapAfter  = 8
	wrappedRun = 16
	// maxGap bounds a line break with its indentation.
	maxGap = 64
)

func secretRules(secret string) []*rule {
	secret = strings.TrimFunc(secret, func(r rune) bool { return r <= ' ' })
	if len(secret) < minSecret {
		return nil
	}
	forms := slices.Concat([]string{secret}, urlForms(secret), jsonForms(secret), base64Forms(secret), lineForms(secret))
	slices.Sort(forms)

	var rules []*rule
	for _, form := range slices.Compact(forms) {
		if _, ok := keyOf(form); ok {
			rules = append(rules, &rule{form, func(w window, start int) hit { return matchWrapped(form, w, start) }})
		}
	}
	return rules
}

// urlForms returns the secret as it stands in a query, with either way to write a space, in a path, and as a password.
func urlForms(secret string) []string {
	query := url.QueryEscape(secret)
	return []string{query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret), url.User(secret).String()}
}

// jsonForms returns the secret in a JSON string. Go escapes <, > and & there, and most other languages do not.
func jsonForms(secret string) []string {
	var forms []string
	for _, escapeHTML := range []bool{true, false} {
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(escapeHTML)
		if encoder.Encode(secret) == nil {
			forms = append(forms, strings.TrimSuffix(quoted.String()[1:], "\"\n"))
		}
	}
	return forms
}

// base64Forms returns, for each alignment and alphabet, the characters that depend on the secret alone.
func base64Forms(secret string) []string {
	var forms []string
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), secret...))
			forms = append(forms, encoded[(offset*8+5)/6:(offset+len(secret))*8/6])
		}
	}
	return forms
}

// lineForms returns the long lines of a multi-line value, and all lines joined, which matches any line ending.
func lineForms(secret string) []string {
	var forms []string
	var joined strings.Builder
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		joined.WriteString(line)
		// PEM's armour is the same for every key.
		if len(line) >= minLine && !strings.HasPrefix(line, "-----") {
			forms = append(forms, line)
		}
	}
	if joined.Len() >= minSecret {
		forms = append(forms, joined.String())
	}
	return forms
}

// matchWrapped matches form at start, also where lines have been wrapped.
func matchWrapped(form string, w window, start int) hit {
	i := start
	for matched := 0; matched < len(form); {
		switch {
		case i == len(w.text):
			return w.ranOut()
		case w.text[i] == form[matched]:
			i++
			matched++
		case (w.text[i] == '\n' || w.text[i] == '\r') && (matched >= wrapAfter || endsInBase64(w.text[:i])):
			gap := run(w.text[i:], maxGap, isBlank)
			if gap == maxGap {
				return hit{}
			}
			i += gap
		default:
			return hit{}
		}
	}
	return hit{end: i, with: Mask, known: true}
}

func endsInBase64(text []byte) bool {
	return len(text) >= wrappedRun && run(text[len(text)-wrappedRun:], wrappedRun, isBase64) == wrappedRun
}

// run counts the bytes of a class at the start of text, up to limit.
func run(text []byte, limit int, in func(byte) bool) int {
	n := 0
	for limit = min(limit, len(text)); n < limit && in(text[n]); {
		n++
	}
	return n
}

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }
func isAlnum(b byte) bool  { return isLetter(b) || isDigit(b) }
func isName(b byte) bool   { return isAlnum(b) || b == '_' || b == '-' }
func isDotted(b byte) bool { return isName(b) || b == '.' }
func isBase64(b byte) bool { return isName(b) || b == '+' || b == '/' }
