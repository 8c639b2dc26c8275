package python

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var toolchains = []*ecosystem.Toolchain{
	{
		Name: "python", Programs: []string{"python3", "python", "pip", "pip3"}, Packages: []string{"python", "pip"}, Usual: "3.12",
		Installed: []string{"$PYENV_ROOT/versions/*/bin"},
		// Left alone, uv downloads the release that a file names.
		Env:      map[string]string{"UV_PYTHON": "{version}"},
		PinFiles: []string{".python-version"}, Pin: requiredPython, Spell: spell,
	},
	{Name: "uv", Programs: []string{"uv", "uvx"}, Needs: []string{"python"}, Packages: []string{"uv"}, Pin: requiredUV, Spell: spell},
	{Name: "poetry", Programs: []string{"poetry"}, Needs: []string{"python"}, Packages: []string{"poetry"}},
	{Name: "pdm", Programs: []string{"pdm"}, Needs: []string{"python"}, Packages: []string{"pdm"}},
	{Name: "pipenv", Programs: []string{"pipenv"}, Needs: []string{"python"}, Packages: []string{"pipenv"}},
}

// pins are the versions that pyproject.toml asks for.
type pins struct {
	Project struct {
		Python string `toml:"requires-python"`
	}
	Tool struct {
		Poetry struct{ Dependencies struct{ Python string } }
		UV     struct {
			Version string `toml:"required-version"`
		}
	}
}

func readPins(f ecosystem.Folder) (p pins) {
	_ = toml.Unmarshal([]byte(f.Read("pyproject.toml")), &p) // what cannot be read pins nothing
	return p
}

var pythonRequires = regexp.MustCompile(`(?m)python_requires[ \t]*=[ \t]*['"]?([<>=~!][\d<>=~!.*, ]+)`)

func requiredPython(f ecosystem.Folder) (pinned, file string) {
	p := readPins(f)
	if required := cmp.Or(p.Project.Python, p.Tool.Poetry.Dependencies.Python); required != "" {
		return required, "pyproject.toml"
	}
	for _, name := range []string{"setup.cfg", "setup.py"} {
		if found := pythonRequires.FindStringSubmatch(f.Read(name)); found != nil {
			return strings.TrimRight(found[1], ", "), name
		}
	}
	return "", ""
}

func requiredUV(f ecosystem.Folder) (pinned, file string) {
	return readPins(f).Tool.UV.Version, "pyproject.toml"
}

var (
	compatibleMinor = regexp.MustCompile(`~=\s*(\d+\.\d+)(\s*,|\s*$)`)
	// Python pads a bound with zeros: >3.9 takes in 3.9.1.
	shortBound = regexp.MustCompile(`>\s*(\d+\.\d+)(\s*,|\s*$)`)
	operators  = strings.NewReplacer("===", "", "==", "", "~=", "~", "cpython@", "", "cpython-", "")
)

func spell(text string) string {
	text = compatibleMinor.ReplaceAllString(text, "^$1$2")
	return operators.Replace(shortBound.ReplaceAllString(text, ">$1.0$2"))
}
