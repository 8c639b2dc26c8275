package expression

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// maxText stops expressions from multiplying a small file into a huge text.
const maxText = 16 << 10

var textTests = map[string]func(text, part string) bool{
	"startswith": strings.HasPrefix, "endswith": strings.HasSuffix, "contains": strings.Contains,
}

func apply(function string, arguments []any) any {
	if list, isList := arguments[0].([]any); isList && len(arguments) == 2 && function == "contains" {
		return holds(list, arguments[1])
	}
	texts := make([]string, len(arguments))
	for i, argument := range arguments {
		text, known := textOf(argument)
		if !known {
			return Unknown{}
		}
		texts[i] = text
	}
	switch test := textTests[function]; {
	case test != nil && len(texts) == 2:
		return test(strings.ToLower(texts[0]), strings.ToLower(texts[1]))
	case function == "format":
		return format(texts[0], texts[1:])
	case function == "fromjson":
		var value any
		if json.Unmarshal([]byte(texts[0]), &value) == nil {
			return lowerKeys(value)
		}
	}
	return Unknown{}
}

func holds(list []any, wanted any) any {
	var answer any = false
	for _, item := range list {
		if truth := truthOf(compare(item, "==", wanted)); truth == Yes {
			return true
		} else if truth == Maybe {
			answer = Unknown{}
		}
	}
	return answer
}

var placeholder = regexp.MustCompile(`\{\{|\}\}|\{\d+\}`)

func format(pattern string, values []string) any {
	left := maxText - len(pattern)
	text := placeholder.ReplaceAllStringFunc(pattern, func(found string) string {
		i, err := strconv.Atoi(strings.Trim(found, "{}"))
		if err != nil || i >= len(values) || left < 0 {
			return found[:1]
		}
		left -= len(values[i])
		return values[i]
	})
	if left < 0 {
		return Unknown{}
	}
	return text
}

func lowerKeys(value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = lowerKeys(item)
		}
	case map[string]any:
		lowered := make(map[string]any, len(value))
		for key, item := range value {
			lowered[strings.ToLower(key)] = lowerKeys(item)
		}
		return lowered
	}
	return value
}
