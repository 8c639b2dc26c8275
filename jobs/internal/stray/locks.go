package stray

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
)

var anyLock = regexp.MustCompile(`\block[ -]?files?\b`)

// AskedLocks returns the lock files that the request speaks of, and that are in the checkout but not in its commit. A
// tool wrote them, perhaps before the agent began, so only the request can show that they belong to the work.
func AskedLocks(request string, work Work) (asked []string) {
	request = strings.ToLower(request)
	named := map[string]string{}
	for manifest, lock := range known.GeneratedLocks {
		if strings.Contains(request, strings.ToLower(lock)) || anyLock.MatchString(request) {
			named[manifest] = lock
		}
	}
	for _, file := range work.Files {
		name, isNamed := named[path.Base(file)]
		if !isNamed {
			continue
		}
		lock := path.Join(path.Dir(file), name)
		if _, saved := slices.BinarySearch(work.Files, lock); !saved && len(work.Read(lock)) > 0 {
			asked = append(asked, lock)
		}
	}
	return asked
}
