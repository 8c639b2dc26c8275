package golang

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/jobs/version"
)

var toolchains = []*ecosystem.Toolchain{{
	Name: "go", Aliases: []string{"golang"}, Programs: []string{"go", "gofmt"}, Version: []string{"go", "version"},
	Supplier: toolchainModules{}, Packages: []string{"go"},
	// An image may name its own installation here. Empty lets go find the one that it belongs to.
	Env:           map[string]string{"GOROOT": ""},
	SubstituteEnv: map[string]string{"GOTOOLCHAIN": "local"},
	PinFiles:      []string{".go-version"}, Pin: leastVersion,
	Spell: func(text string) string { return strings.TrimPrefix(text, "go") },
}, {
	Name: "golangci-lint", Programs: []string{"golangci-lint"}, Packages: []string{"golangci-lint"},
	Spell: func(text string) string { return strings.TrimPrefix(text, "v") },
}}

var versionLine = regexp.MustCompile(`(?m)^[ \t]*(?:go[ \t]+|toolchain[ \t]+go)(\d[\d.]*)`)

// leastVersion reads the go and toolchain lines as the go command does: each is a minimum.
func leastVersion(f ecosystem.Folder) (pinned, file string) {
	for _, name := range []string{"go.work", "go.mod"} {
		for _, line := range versionLine.FindAllStringSubmatch(f.Read(name), -1) {
			if pinned == "" || version.Compare(line[1], pinned, "") < 0 {
				pinned = line[1]
			}
		}
		if pinned != "" {
			return ">=" + pinned, name
		}
	}
	return "", ""
}

// toolchainModules are Go's own releases. The go command fetches them, and holds them against the checksum database.
type toolchainModules struct{}

const toolchainModule = "golang.org/toolchain"

func (toolchainModules) Name() string { return "go" }

func moduleVersion(release, arch string) string { return "v0.0.1-go" + release + ".linux-" + arch }

func runGo(ctx context.Context, o ecosystem.Order, args ...string) (string, error) {
	server := o.Server.With("GOTOOLCHAIN=local", "GO111MODULE=on", "GOWORK=off", "GOFLAGS=-modcacherw",
		"GOPATH="+o.Scratch, "GOMODCACHE="+filepath.Join(o.Scratch, "modules"))
	return server.Run(ctx, "go", args...)
}

// Releases also offers the very one that is asked for, since a proxy need not list all that it serves.
func (toolchainModules) Releases(ctx context.Context, o ecosystem.Order) (releases []string, err error) {
	if asked := version.Find(o.Version); strings.Count(asked, ".") == 1 {
		releases = append(releases, asked+".0")
	} else if asked != "" {
		releases = append(releases, asked)
	}
	listed, _ := runGo(ctx, o, "list", "-m", "-versions", toolchainModule) // what is wrong shows in the fetch
	for name := range strings.FieldsSeq(listed) {
		if release, ours := strings.CutSuffix(strings.TrimPrefix(name, "v0.0.1-go"), ".linux-"+o.Arch); ours {
			releases = append(releases, release)
		}
	}
	return releases, nil
}

func (toolchainModules) Fetch(ctx context.Context, o ecosystem.Order) ([]proof.Package, map[string]string, error) {
	output, err := runGo(ctx, o, "mod", "download", "-json", toolchainModule+"@"+moduleVersion(o.Version, o.Arch))
	var module struct{ Version, Error, Zip, Dir string }
	if err = cmp.Or(err, json.Unmarshal([]byte(output), &module)); err != nil {
		return nil, nil, fmt.Errorf("%w %s", err, module.Error)
	}
	sum, err := ecosystem.HashFile(module.Zip)
	if err != nil {
		return nil, nil, err
	}
	// A module has no modes, and cannot hold another's go.mod. The go command mends both when it switches toolchains.
	err = filepath.WalkDir(module.Dir, func(name string, entry os.DirEntry, err error) error {
		inside := strings.TrimPrefix(name, module.Dir)
		switch {
		case err != nil:
			return err
		case strings.HasPrefix(inside, "/bin/") || strings.HasPrefix(inside, "/pkg/tool/"):
			return os.Chmod(name, 0o755)
		case entry.Name() == "_go.mod":
			return os.Link(name, filepath.Join(filepath.Dir(name), "go.mod"))
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	packages := []proof.Package{{Name: toolchainModule, Version: module.Version, SHA256: sum}}
	return packages, map[string]string{"go": "bin/go", "gofmt": "bin/gofmt"}, os.Rename(module.Dir, o.Dir)
}
