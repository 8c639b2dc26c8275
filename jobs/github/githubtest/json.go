package githubtest

import (
	"maps"
	"time"

	"github.com/segmentio/encoding/json"
)

// object is a JSON object in a reply or a webhook. The render methods write each as GitHub's description shows it: with
// every field that it requires, and the optional ones that an App may want. Package conform holds them to that.
// go-github's types cannot serve, since they leave out what GitHub sends as null.
type object = map[string]any

// encode sorts keys, so that equal replies have equal ETags. It writes maps several times as fast as encoding/json.
func encode(value any) ([]byte, error) { return json.Marshal(value) }

// merge adds the fields of the others to an object, and returns it.
func merge(into object, others ...object) object {
	for _, other := range others {
		maps.Copy(into, other)
	}
	return into
}

// fields gives several fields one value. It is for those that belong to features which the stand-in lacks.
func fields(value any, names ...string) object {
	all := make(object, len(names))
	for _, name := range names {
		all[name] = value
	}
	return all
}

// links gives each field an address below base.
func links(base string, paths map[string]string) object {
	all := make(object, len(paths))
	for name, path := range paths {
		all[name] = base + path
	}
	return all
}

func href(address any) object { return object{"href": address} }

// stamp gives a time in whole seconds of UTC, or null for the zero time.
func stamp(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UTC().Format(time.RFC3339)
}

// orNull gives null for a zero value.
func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

// unlessZero is a field that GitHub leaves out when it has no value.
func unlessZero[T comparable](name string, value T) object {
	if orNull(value) == nil {
		return nil
	}
	return object{name: value}
}
