package yamlfile

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads Go's durations, which may begin with whole days: 90s, 1h30m, 14d, 1d 12h. None is negative.
func ParseDuration(text string) (time.Duration, bool) {
	text = strings.ReplaceAll(text, " ", "")
	var days uint64
	if count, rest, found := strings.Cut(text, "d"); found {
		var err error
		days, err = strconv.ParseUint(count, 10, 16)
		if err != nil {
			return 0, false
		}
		text = cmp.Or(rest, "0")
	}
	d, err := time.ParseDuration(text)
	total := time.Duration(days)*24*time.Hour + d
	return total, err == nil && d >= 0 && total >= 0
}

// FormatDuration writes a duration without the units at its end that are zero: 2h, not 2h0m0s.
func FormatDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
