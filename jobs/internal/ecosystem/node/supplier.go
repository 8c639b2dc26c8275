package node

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/proof"
)

// npmPackages are a package manager's own releases, each of which bundles all that it needs. The server's npm fetches
// one and checks its hash. Corepack would also demand the registry's signatures, which mirrors lack. A second name is
// that of the releases after version 1.
type npmPackages []string

func (npmPackages) Name() string { return "npm" }

func runNPM(ctx context.Context, o ecosystem.Order, args ...string) (string, error) {
	return o.Server.Run(ctx, "npm", append(args, "--ignore-scripts", "--no-update-notifier", "--fetch-retries=1",
		"--fetch-retry-mintimeout=500", "--cache="+filepath.Join(o.Scratch, "cache"))...)
}

func (p npmPackages) packageOf(release string) string {
	if strings.HasPrefix(release, "1.") || strings.HasPrefix(release, "0.") {
		return p[0]
	}
	return p[len(p)-1]
}

func (p npmPackages) Releases(ctx context.Context, o ecosystem.Order) (releases []string, err error) {
	for _, name := range p {
		output, failure := runNPM(ctx, o, "view", name, "versions", "--json")
		if failure != nil {
			err = failure
			continue
		}
		// The answer is a list, or one version alone.
		for release := range strings.FieldsFuncSeq(output, func(r rune) bool { return strings.ContainsRune("[]\", \n", r) }) {
			if p.packageOf(release) == name {
				releases = append(releases, release)
			}
		}
	}
	if len(releases) > 0 {
		return releases, nil
	}
	return nil, err
}

func (p npmPackages) Fetch(ctx context.Context, o ecosystem.Order) ([]proof.Package, map[string]string, error) {
	name := p.packageOf(o.Version)
	if _, err := runNPM(ctx, o, "pack", name+"@"+o.Version, "--pack-destination="+o.Scratch); err != nil {
		return nil, nil, err
	}
	archive := filepath.Join(o.Scratch, strings.NewReplacer("@", "", "/", "-").Replace(name)+"-"+o.Version+".tgz")
	sum, err := ecosystem.HashFile(archive)
	if err != nil {
		return nil, nil, err
	}
	if err := unpack(archive, o.Dir); err != nil {
		return nil, nil, fmt.Errorf("unpack %s: %w", name, err)
	}
	var manifest struct{ Bin map[string]string }
	text, err := os.ReadFile(filepath.Join(o.Dir, "package.json"))
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("read the programs of %s: %w", name, err)
	}
	return []proof.Package{{Name: name, Version: o.Version, SHA256: sum}}, manifest.Bin, nil
}

// unpack writes the regular files of a package, without the folder that they are all in, as npm does.
func unpack(archive, dir string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	for files := tar.NewReader(plain); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		_, name, _ := strings.Cut(path.Clean(header.Name), "/")
		if header.Typeflag != tar.TypeReg || !filepath.IsLocal(name) {
			continue
		}
		content, err := io.ReadAll(files)
		if err != nil {
			return err
		}
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, content, header.FileInfo().Mode().Perm()|0o600)); err != nil {
			return err
		}
	}
}
