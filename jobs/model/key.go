package model

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"
)

// apiKey is the key with which one call is made. It is empty where there is none.
type apiKey string

func (k apiKey) addTo(header http.Header, provider Provider) {
	switch {
	case k == "":
	case provider == Anthropic:
		header.Set("X-Api-Key", string(k))
	default:
		header.Set("Authorization", "Bearer "+string(k))
	}
}

// Providers quote a refused key with its middle starred out.
var maskedKey = regexp.MustCompile(`[\w-]+\*{3,}[\w-]*`)

// scrub is for errors only. A local server's key is often a plain word, which the model's own text may well hold.
func (k apiKey) scrub(text []byte) []byte {
	if k != "" {
		for _, form := range []string{string(k), strings.ReplaceAll(string(k), "/", `\/`)} {
			text = bytes.ReplaceAll(text, []byte(form), []byte("[key]"))
		}
	}
	return maskedKey.ReplaceAll(text, []byte("[key]"))
}
