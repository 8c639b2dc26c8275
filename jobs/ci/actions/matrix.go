package actions

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/expression"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

// maxCombinations is GitHub's own limit, with room for those that a matrix excludes.
const maxCombinations = 1024

// leg is one combination of a matrix.
type leg struct {
	// values is a map, or is unknown for a matrix that an earlier job makes.
	values any
	// unusual counts what it tries that is rare, and distance how far its values are from the likeliest.
	unusual, distance int
}

// legs returns the most ordinary legs that may run on Linux, the best first.
func (r *reader) legs(matrix *yamlfile.Value, context expression.Context) []leg {
	if matrix == nil {
		return []leg{{values: map[string]any{}}}
	}
	value := r.value(matrix, context)
	axes, _ := value.(map[string]any)
	if axes == nil {
		return []leg{{values: expression.Unknown{}}}
	}
	combinations := r.combine(axes)
	distances := map[string]map[string]int{}
	var legs []leg
	for _, values := range combinations {
		l := leg{values: values}
		onLinux := r.spend(20 * len(values))
		for key, value := range values {
			if distances[key] == nil && r.spend(len(combinations)) {
				distances[key] = distancesOf(key, combinations)
			}
			text := spelt(value)
			onLinux = onLinux && r.spend(len(text)) && !notLinux.MatchString(text)
			l.distance += distances[key][text]
			if isUnusual(key, text) {
				l.unusual++
			}
		}
		if onLinux {
			legs = append(legs, l)
		}
	}
	slices.SortStableFunc(legs, func(a, b leg) int { return cmp.Or(a.unusual-b.unusual, a.distance-b.distance) })
	return legs[:min(len(legs), maxLegs)]
}

func spelt(value any) string { return strings.Join(wordsOf(value), " ") }

// combine multiplies the axes, and applies exclude and include as GitHub does.
func (r *reader) combine(axes map[string]any) []map[string]any {
	excluded, _ := axes["exclude"].([]any)
	included, _ := axes["include"].([]any)
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(axes)), func(key string) bool { return key == "include" || key == "exclude" })
	combinations := []map[string]any{{}}
	for _, key := range keys {
		options, isList := axes[key].([]any)
		if !isList {
			options = []any{axes[key]}
		}
		var wider []map[string]any
		for _, values := range combinations {
			for _, option := range options {
				if len(wider) < maxCombinations && r.spend(5*len(values)+5) {
					wider = append(wider, maps.Clone(values))
					wider[len(wider)-1][key] = option
				}
			}
		}
		combinations = wider
	}
	agrees := func(values map[string]any, other any) bool {
		wanted, _ := other.(map[string]any)
		return r.spend(len(keys)) && !slices.ContainsFunc(keys, func(key string) bool {
			value, named := wanted[key]
			return named && spelt(value) != spelt(values[key])
		})
	}
	combinations = slices.DeleteFunc(combinations, func(values map[string]any) bool {
		return len(keys) == 0 && len(included) > 0 || slices.ContainsFunc(excluded, func(other any) bool { return agrees(values, other) })
	})
	original := len(combinations)
	for _, extra := range included {
		added, isMap := extra.(map[string]any)
		fitted := false
		for _, values := range combinations[:original] {
			if agrees(values, added) && r.spend(len(added)) {
				maps.Copy(values, added)
				fitted = true
			}
		}
		if isMap && !fitted {
			combinations = append(combinations, added)
		}
	}
	return combinations
}

var (
	// Rare matches the words for what a project tries beside its ordinary tests.
	Rare = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:nightly|beta|alpha|canary|next|head|tip|gotip|dev|devel|rc|ea|preview|pre-?release|experimental|` +
		`pypy\w*|graal\w*|jruby|truffleruby|lowest|oldest|min|minimal|minimum|msrv|legacy|i[36]86|386|arm\w*|aarch64|s390x|ppc\w*|riscv\w*|` +
		`wasm\w*|musl|alpine|mingw\w*|cygwin|android|ios|freebsd|cross|[atm]san|ubsan|saniti[sz]e\w*|valgrind|miri|fuzz\w*|bench\w*|` +
		`e2e|browsers?|playwright|cypress|docs?|downstream|upstream|smoke)(?:$|[^a-z])`)
	rareVersion = regexp.MustCompile(`^\d+\.\d+(?:t|\S*(?:a|b|rc)\.?\d+)$`)
	version     = regexp.MustCompile(`^[v^~]?(\d+)(?:\.(\d+))?(?:\.[\dx*]+)*$`)
	settled     = regexp.MustCompile(`(?i)^(?:|false|0|none|default|stable|lts/\*|ubuntu-latest|sqlite3?|highest|locked)$`)
)

func isUnusual(key, text string) bool {
	if m := version.FindStringSubmatch(text); m != nil && strings.Contains(key, "node") {
		major, _ := strconv.Atoi(m[1])
		return major%2 == 1 // such a release lives for a few months
	}
	return Rare.MatchString(text) || rareVersion.MatchString(text) || text == "true" && Rare.MatchString(key)
}

// distancesOf ranks the values of one key. What asks for nothing comes first. Of three or more versions the second
// newest is best, as the newest may be tried before its release, or before the dependencies are built for it. Other
// values keep their order.
func distancesOf(key string, combinations []map[string]any) map[string]int {
	distances := map[string]int{}
	var versions []string
	others := 0
	for _, values := range combinations {
		text := spelt(values[key])
		if _, seen := distances[text]; seen {
			continue
		}
		distances[text] = 0
		switch {
		case settled.MatchString(text), isUnusual(key, text):
		case version.MatchString(text):
			versions = append(versions, text)
		default:
			others++
			distances[text] = others
		}
	}
	slices.SortStableFunc(versions, func(a, b string) int { return slices.Compare(numbersOf(b), numbersOf(a)) })
	if len(versions) > 2 {
		versions[0], versions[1] = versions[1], versions[0]
	}
	for i, text := range versions {
		distances[text] = i + 1
	}
	return distances
}

func numbersOf(text string) []int {
	m := version.FindStringSubmatch(text)
	major, _ := strconv.Atoi(m[1])
	minor, _ := strconv.Atoi(m[2])
	return []int{major, minor}
}
