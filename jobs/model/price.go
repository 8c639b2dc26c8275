package model

import (
	"cmp"
	"math"
	"net/netip"
	"regexp"
	"strings"
)

// Price is in US dollars per million tokens.
type Price struct {
	Input, Output float64
	CacheRead     float64 // defaults to Input
	CacheWrite    float64 // defaults to 1.25 times Input

	long surcharge
}

// surcharge multiplies the price of a whole call whose prompt has more than a number of tokens. The zero value is none.
type surcharge struct {
	after         int64
	input, output float64
}

var (
	longGPT   = surcharge{after: 272_000, input: 2, output: 1.5}
	longHaiku = surcharge{after: 100_000, input: 5, output: 5}
)

// Published list prices.
var builtInPrices = map[string]Price{
	"claude-fable-5-2":  {Input: 8, Output: 40, CacheRead: 0.2, CacheWrite: 10},
	"claude-fable-5-1":  {Input: 10, Output: 50, CacheRead: 0.25, CacheWrite: 12.5},
	"claude-opus-5-6":   {Input: 4, Output: 20, CacheRead: 0.2, CacheWrite: 5},
	"claude-opus-5-5":   {Input: 4, Output: 20, CacheRead: 0.2, CacheWrite: 5},
	"claude-opus-5":     {Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25},
	"claude-opus-4-8":   {Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25},
	"claude-sonnet-5-6": {Input: 2, Output: 10, CacheRead: 0.1, CacheWrite: 2.5},
	"claude-sonnet-5-5": {Input: 2, Output: 10, CacheRead: 0.1, CacheWrite: 2.5},
	"claude-sonnet-5":   {Input: 2, Output: 10, CacheRead: 0.2, CacheWrite: 2.5},
	"claude-haiku-5-5":  {Input: 0.1, Output: 0.5, CacheRead: 0.01, CacheWrite: 0.125, long: longHaiku},
	"claude-haiku-4-5":  {Input: 1, Output: 5, CacheRead: 0.1, CacheWrite: 1.25},
	"gpt-6.3-astra":     {Input: 8, Output: 40, CacheRead: 0.4, CacheWrite: 10, long: longGPT},
	"gpt-6.2-astra":     {Input: 8, Output: 40, CacheRead: 0.4, CacheWrite: 10, long: longGPT},
	"gpt-6.2-sol":       {Input: 2, Output: 10, CacheRead: 0.1, CacheWrite: 2.5, long: longGPT},
	"gpt-6.1-sol":       {Input: 2, Output: 10, CacheRead: 0.1, CacheWrite: 2.5, long: longGPT},
	"gpt-6.1-terra":     {Input: 1, Output: 5, CacheRead: 0.05, CacheWrite: 1.25, long: longGPT},
	"gpt-6-astra":       {Input: 10, Output: 50, CacheRead: 1, CacheWrite: 12.5, long: longGPT},
	"gpt-6-sol":         {Input: 2, Output: 10, CacheRead: 0.2, CacheWrite: 2.5, long: longGPT},
	"gpt-6-luna":        {Input: 0.1, Output: 0.5, CacheRead: 0.01, CacheWrite: 0.125, long: longGPT},
}

var snapshotDate = regexp.MustCompile(`-\d{4}-?\d{2}-?\d{2}$`)

func lookUpPrice(name string, configured map[string]Price) (Price, bool) {
	if price, ok := configured[name]; ok {
		return price, true
	}
	// Routers put the maker before the name, write Claude's versions with a dot, and charge the list price.
	name = strings.TrimPrefix(name, "openai/")
	if claude, routed := strings.CutPrefix(name, "anthropic/"); routed {
		name = strings.ReplaceAll(claude, ".", "-")
	}
	price, ok := builtInPrices[snapshotDate.ReplaceAllString(name, "")]
	return price, ok
}

// highestPrice returns, for each kind of token, the most that any known model costs at a provider that is paid for.
// A server that imitates OpenAI's may resell anyone's models, and is taken to be paid if it is far away and has a key.
func highestPrice(provider Provider, host string, hasKey bool) (highest Price, paid bool) {
	var family string
	switch {
	case provider == Anthropic, provider == Bedrock:
		family = "claude-"
	case provider == OpenAI:
		family = "gpt-"
	case !hasKey || isNear(host):
		return Price{}, false
	}
	for name, price := range builtInPrices {
		if strings.HasPrefix(name, family) {
			highest = Price{
				Input: max(highest.Input, price.Input), Output: max(highest.Output, price.Output),
				CacheRead: max(highest.CacheRead, price.CacheRead), CacheWrite: max(highest.CacheWrite, price.CacheWrite),
			}
		}
	}
	if family != "claude-" { // the only Claude model with a surcharge stays far below the others with it
		highest.long = longGPT
	}
	return highest, true
}

var nearName = regexp.MustCompile(`(?i)^[^.]+$|\.(localhost|local|internal|svc|home\.arpa)\.?$`)

// isNear reports whether a host is on this machine or on the operator's own network, by its name alone.
func isNear(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsPrivate() || address.IsUnspecified()
	}
	return nearName.MatchString(host)
}

func (p Price) valid() bool {
	lowest, highest := min(p.Input, p.Output, p.CacheRead, p.CacheWrite), max(p.Input, p.Output, p.CacheRead, p.CacheWrite)
	return lowest >= 0 && !math.IsInf(highest, 1)
}

// cost prices a call. Of its cache writes, longWrites were kept for an hour or more, at twice the price of input.
func (p Price) cost(t Tokens, longWrites int64) Money {
	longWrites = min(longWrites, t.CacheWrite)
	input := float64(t.Input)*p.Input +
		float64(t.CacheRead)*cmp.Or(p.CacheRead, p.Input) +
		float64(t.CacheWrite-longWrites)*cmp.Or(p.CacheWrite, 1.25*p.Input) +
		float64(longWrites)*2*p.Input
	output := float64(t.Output) * p.Output
	if p.long.after > 0 && t.Prompt() > p.long.after {
		input *= p.long.input
		output *= p.long.output
	}
	return Money(math.Round(input + output))
}
