package python

import (
	"path"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var (
	installCall = regexp.MustCompile(`^(?:(?:\S*/)?(?:python[\d.]* -m |uv )?pip3? install|uv sync) ?`)
	// copiesFiles matches a requirement that is a folder of the tree and not editable, and namesFolder one in a manifest.
	copiesFiles = regexp.MustCompile(`(?m)^\s*(?:\.|[\w.-]+/)|file:|--no-editable`)
	namesFolder = regexp.MustCompile(`file://|[{,] *path *=`)
)

// installsWithout holds for an install that copies none of the tree. An editable project stays where it is.
func installsWithout(f ecosystem.Folder, args []string, testFile string) bool {
	// What is installed follows the call, or the name of one of the scripts here.
	first := len(strings.Fields(installCall.FindString(strings.Join(args, " "))))
	if len(args) > 3 && (args[2] == pythonVenv || args[2] == ensurePip) {
		first = 4
	}
	if first == 0 || path.Ext(testFile) != ".py" || namesFolder.MatchString(f.Read("pyproject.toml")) {
		return false
	}
	for i := first; i < len(args); i++ {
		text := args[i]
		if args[i-1] == "-r" {
			text = f.ReadAt(text)
		}
		if args[i-1] != "-e" && copiesFiles.MatchString(text) {
			return false
		}
	}
	return true
}
