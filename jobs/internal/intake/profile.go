package intake

import (
	"regexp"
	"strings"
)

// With a space, "profile" is a choice only when one word follows: "/errand profile the parser" is work.
var profileChoice = regexp.MustCompile("(?i)^(retry\\s+)?(?:" +
	"(?:--profile[= ]|profile[:=])`?([\\w-]{1,64})`?[,.:;]?(?:\\s+|$)|" +
	"profile:?\\s+`?([\\w-]{1,64})`?[.!]?$)")

// cutProfile takes a choice such as "profile:fast" from the start of what follows "/errand" or "/errand retry".
func cutProfile(rest string) (profile, remainder string) {
	parts := profileChoice.FindStringSubmatch(rest)
	if parts == nil {
		return "", rest
	}
	profile, remainder = strings.ToLower(parts[2]+parts[3]), rest[len(parts[0]):]
	if parts[1] != "" {
		remainder = strings.TrimSuffix("retry: "+remainder, ": ")
	}
	return profile, remainder
}
