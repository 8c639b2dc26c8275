package toolstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/proof"
)

// conda supplies a toolchain from the operator's channel, through micromamba, which holds each package against the
// channel's hash.
type conda struct {
	toolchain *ecosystem.Toolchain
	channel   string
	// cache keeps the channel's index between fetches.
	cache string
}

func (conda) Name() string { return "conda" }

var (
	condaPlatforms = map[string]string{"amd64": "linux-64", "arm64": "linux-aarch64", "ppc64le": "linux-ppc64le"}
	errPlatform    = errors.New("conda-forge's programs need glibc, on amd64, arm64 or ppc64le")
)

// run gives micromamba a home of its own and none of the operator's conda settings, so that one channel is all it has.
func (c conda) run(ctx context.Context, o ecosystem.Order, args ...string) (string, error) {
	if condaPlatforms[o.Arch] == "" || o.Glibc == "" {
		return "", errPlatform
	}
	server := slices.DeleteFunc(slices.Clone(o.Server), func(pair string) bool {
		return strings.HasPrefix(pair, "CONDA") || strings.HasPrefix(pair, "MAMBA") || strings.HasPrefix(pair, "XDG_")
	})
	server = server.With("HOME="+c.cache, "MAMBA_ROOT_PREFIX="+c.cache, "CONDA_OVERRIDE_GLIBC="+o.Glibc, "CONDA_OVERRIDE_CUDA=",
		"CONDA_CHANNELS="+c.channel)
	if certificates := server.Get("SSL_CERT_FILE"); certificates != "" {
		server = server.With("MAMBA_SSL_VERIFY=" + certificates)
	}
	if err := os.MkdirAll(c.cache, 0o700); err != nil {
		return "", err
	}
	output, err := server.Run(ctx, "micromamba", append(args, "--no-rc", "--json", "--platform", condaPlatforms[o.Arch])...)
	var unsolved struct {
		Problems []string `json:"solver_problems"`
	}
	if err != nil && json.Unmarshal([]byte(output), &unsolved) == nil {
		err = fmt.Errorf("%w %s", err, strings.Join(unsolved.Problems, "; "))
	}
	return output, err
}

func (c conda) Releases(ctx context.Context, o ecosystem.Order) (releases []string, err error) {
	name := c.toolchain.Packages[0]
	output, err := c.run(ctx, o, "search", name)
	if err != nil {
		return nil, err
	}
	var found struct {
		Result struct{ Pkgs []proof.Package }
	}
	if err := json.Unmarshal([]byte(output), &found); err != nil {
		return nil, fmt.Errorf("read what micromamba found: %w", err)
	}
	for _, p := range found.Result.Pkgs {
		if p.Name == name {
			releases = append(releases, p.Version)
		}
	}
	return releases, nil
}

// exactSpec has no room for a channel, an address or an option.
var exactSpec = regexp.MustCompile(`^\w[\w.-]*=[\w.+!]+=[\w.+]+$`)

func (c conda) Fetch(ctx context.Context, o ecosystem.Order) ([]proof.Package, map[string]string, error) {
	specs := append([]string{c.toolchain.Packages[0] + "==" + o.Version}, c.toolchain.Packages[1:]...)
	if o.Packages != nil {
		specs = nil
		for _, p := range o.Packages {
			spec := p.Name + "=" + p.Version + "=" + p.Build
			if !exactSpec.MatchString(spec) {
				return nil, nil, fmt.Errorf("%.80q is not a package", spec)
			}
			specs = append(specs, spec)
		}
	}
	defer c.dropPackages()
	_, err := c.run(ctx, o, slices.Concat([]string{
		"create", "--yes", "--prefix", o.Dir, "--relocate-prefix", o.GuestDir, "--skip-run-link-scripts", "--no-pyc", "--no-allow-softlinks",
	}, specs)...)
	if err != nil {
		return nil, nil, err
	}
	return c.describe(o.Dir)
}

// describe reads micromamba's records of what it installed, and removes them, since they name the channel's address.
func (c conda) describe(dir string) (packages []proof.Package, programs map[string]string, err error) {
	folder := filepath.Join(dir, "conda-meta")
	records, err := os.ReadDir(folder)
	if err != nil {
		return nil, nil, err
	}
	programs = map[string]string{}
	for _, file := range records {
		if path.Ext(file.Name()) != ".json" {
			continue
		}
		var record struct {
			proof.Package
			Files []string
		}
		text, err := os.ReadFile(filepath.Join(folder, file.Name()))
		if err = cmp.Or(err, json.Unmarshal(text, &record)); err != nil {
			return nil, nil, fmt.Errorf("read micromamba's record %s: %w", file.Name(), err)
		}
		if record.SHA256 == "" {
			return nil, nil, fmt.Errorf("the channel gives no SHA-256 for %s", record.Name)
		}
		packages = append(packages, record.Package)
		for _, name := range record.Files {
			if path.Dir(name) == "bin" && slices.Contains(c.toolchain.Packages, record.Name) {
				programs[path.Base(name)] = name
			}
		}
	}
	// Some packages are only a list of others, which have the programs.
	for _, name := range c.toolchain.Programs {
		for _, bin := range []string{"bin", cmp.Or(c.toolchain.Bin, "bin")} {
			if _, err := os.Lstat(filepath.Join(dir, bin, name)); err == nil {
				programs[name] = path.Join(bin, name)
			}
		}
	}
	return packages, programs, errors.Join(os.RemoveAll(folder), os.RemoveAll(filepath.Join(dir, ".mambarc")))
}

// dropPackages frees the downloads, and keeps the index.
func (c conda) dropPackages() {
	folder := filepath.Join(c.cache, "pkgs")
	entries, _ := os.ReadDir(folder) // there is none if nothing was downloaded
	for _, entry := range entries {
		if entry.Name() != "cache" {
			_ = os.RemoveAll(filepath.Join(folder, entry.Name())) // the next fetch tries again
		}
	}
}
