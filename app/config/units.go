package config

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// USD is an amount in US dollars, written 10, 2.50 or $10.
type USD float64

// Size is a number of bytes, written with a unit: 512MiB, 4GiB, 50MB.
type Size int64

const (
	kib Size = 1 << (10 * (iota + 1))
	mib
	gib

	day = 24 * time.Hour
)

// String uses the largest unit that gives a whole number.
func (s Size) String() string {
	for _, unit := range []struct {
		name string
		size Size
	}{{"GiB", gib}, {"GB", 1e9}, {"MiB", mib}, {"MB", 1e6}, {"KiB", kib}, {"KB", 1e3}} {
		if s > 0 && s%unit.size == 0 {
			return strconv.FormatInt(int64(s/unit.size), 10) + unit.name
		}
	}
	return strconv.FormatInt(int64(s), 10) + "B"
}

func parseSize(text string) (Size, bool) {
	// A bare 4 is more likely to mean gibibytes than bytes, and a comma may be a decimal point.
	if !strings.ContainsFunc(text, unicode.IsLetter) || strings.Contains(text, ",") {
		return 0, false
	}
	n, err := humanize.ParseBytes(text)
	return Size(n), err == nil && n <= math.MaxInt64
}

func parseNumber(text string) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && n >= 0 && !math.IsInf(n, 0)
}

// parseDuration reads Go's durations, which may begin with whole days: 90s, 1h30m, 14d, 1d 12h.
func parseDuration(text string) (time.Duration, bool) {
	text = strings.ReplaceAll(text, " ", "")
	var days uint64
	if count, rest, found := strings.Cut(text, "d"); found {
		var err error
		if days, err = strconv.ParseUint(count, 10, 16); err != nil {
			return 0, false
		}
		if text = rest; text == "" {
			text = "0"
		}
	}
	d, err := time.ParseDuration(text)
	total := time.Duration(days)*day + d
	return total, err == nil && d >= 0 && total >= 0
}

func formatDuration(d time.Duration) string {
	if d > day && d%day == 0 && d/day <= math.MaxUint16 {
		return strconv.Itoa(int(d/day)) + "d"
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
