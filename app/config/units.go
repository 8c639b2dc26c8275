package config

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/errand-bot/errand/jobs/yamlfile"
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

// formatDuration writes whole days as such.
func formatDuration(d time.Duration) string {
	if d > day && d%day == 0 && d/day <= math.MaxUint16 {
		return strconv.Itoa(int(d/day)) + "d"
	}
	return yamlfile.FormatDuration(d)
}
