package known

import (
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var dialects = list(func(e *ecosystem.Ecosystem) []source.Dialect { return e.Dialects })

// DialectOf returns how to alter a file. Its Extensions are empty if that is not known.
func DialectOf(name string) *source.Dialect {
	extension := strings.TrimPrefix(path.Ext(name), ".")
	for i, d := range dialects {
		if slices.Contains(strings.Fields(d.Extensions), extension) && !strings.HasSuffix(name, ".d."+extension) {
			return &dialects[i]
		}
	}
	return &source.Dialect{}
}
