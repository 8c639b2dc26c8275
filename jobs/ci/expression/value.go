package expression

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// Truth is what can be said of a condition before the job runs.
type Truth int

// The truths.
const (
	Maybe Truth = iota
	No
	Yes
)

// Is turns a certain answer into a Truth.
func Is(so bool) Truth {
	if so {
		return Yes
	}
	return No
}

// Unknown is a value that only a run would show. Its truth may be known all the same.
type Unknown struct{ truth Truth }

// Scalar is a value of a YAML file as it was typed, which may be meant as text, a number or a switch.
type Scalar string

func truthOf(value any) Truth {
	switch value := value.(type) {
	case Unknown:
		return value.truth
	case nil:
		return No
	case bool:
		return Is(value)
	case float64:
		return Is(value != 0 && !math.IsNaN(value))
	case string:
		return Is(value != "")
	case Scalar:
		return Is(value != "" && value != "false" && value != "0")
	}
	return Yes
}

// textOf reports false for what is unknown, and for lists and maps.
func textOf(value any) (string, bool) {
	switch value := value.(type) {
	case nil:
		return "", true
	case bool:
		return strconv.FormatBool(value), true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	case string:
		return value, true
	case Scalar:
		return string(value), true
	}
	return "", false
}

// Spell returns a value as it would stand in a text, or a [Gap].
func Spell(value any) string {
	if text, known := textOf(value); known {
		return text
	}
	return Gap
}

func numberOf(value any) float64 {
	text, _ := textOf(value)
	if _, isString := value.(string); text == "" || !isString && text == "false" {
		return 0
	} else if !isString && text == "true" {
		return 1
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return math.NaN()
	}
	return number
}

func isText(value any) bool {
	switch value.(type) {
	case string, Scalar:
		return true
	}
	return false
}

// compare goes by letters, in either case, where both sides are text, and else by numbers.
func compare(left any, operator string, right any) any {
	a, knowsLeft := textOf(left)
	b, knowsRight := textOf(right)
	if !knowsLeft || !knowsRight {
		return Unknown{}
	}
	order := cmp.Compare(strings.ToLower(a), strings.ToLower(b))
	if !isText(left) || !isText(right) {
		x, y := numberOf(left), numberOf(right)
		if math.IsNaN(x) || math.IsNaN(y) {
			return operator == "!="
		}
		order = cmp.Compare(x, y)
	}
	if order == 0 {
		return operator != "!=" && strings.HasSuffix(operator, "=")
	}
	return operator == "!=" || operator[0] == '<' && order < 0 || operator[0] == '>' && order > 0
}

func member(value any, key string) any {
	if _, unknown := value.(Unknown); unknown || key == "*" {
		return Unknown{}
	}
	switch value := value.(type) {
	case map[string]any:
		return value[key]
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(value) {
			return value[i]
		}
	}
	return nil
}
