package change

import (
	"path"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/rust"
)

// isRustTestModule reports whether a file is, or is inside, a module declared as "#[cfg(test)] mod name;". Where both
// sides declare the module, both must mark it, so that code cannot be passed off as tests.
func (c *Change) isRustTestModule(name string) bool {
	module, ok := strings.CutSuffix(name, ".rs")
	if !ok {
		return false
	}
	for module = strings.TrimSuffix(module, "/mod"); module != "."; module = path.Dir(module) {
		declaration := regexp.MustCompile(`\bmod\s+` + regexp.QuoteMeta(path.Base(module)) + `\s*;`)
		dir := path.Dir(module)
		asTest, asCode := false, false
		for _, parent := range []string{dir + ".rs", dir + "/mod.rs", dir + "/lib.rs", dir + "/main.rs"} {
			for _, s := range []side{base, head} {
				if text := c.trees[s].read(path.Clean(parent)); declaration.MatchString(text) {
					marked := declaration.MatchString(rust.Parse(text).Tests())
					asTest, asCode = asTest || marked, asCode || !marked
				}
			}
		}
		if asTest && !asCode {
			return true
		}
	}
	return false
}
