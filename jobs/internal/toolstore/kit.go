package toolstore

import (
	"archive/tar"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
)

// Kit is the toolchains that have been chosen for a workspace. It never changes, and the zero value has none.
type Kit struct{ choices []choice }

// onPath returns the folder to put first on the PATH, or "" for the PATH's own.
func (c choice) onPath() string {
	if c.entry != nil {
		return path.Join(c.entry.guestDir(), programsDir)
	}
	return c.bin
}

// Path puts the chosen programs before the folders of a PATH. A package manager comes before the toolchain that it
// runs on, which may bring another version of it.
func (k *Kit) Path(rest string) string {
	for _, c := range k.choices {
		if dir := c.onPath(); dir != "" {
			rest = dir + ":" + rest
		}
	}
	return rest
}

// Env returns the variables that go with the choices, as NAME=value.
func (k *Kit) Env() (env []string) {
	for _, c := range k.choices {
		if c.version == "" || c.want.Version == "" && c.onPath() == "" {
			continue
		}
		values, bin := map[string]string{}, c.bin
		maps.Copy(values, c.want.of.Env)
		if (c.shortfall != "" || c.want.wasSubstitute) && c.tried {
			maps.Copy(values, c.want.of.SubstituteEnv)
		}
		if c.entry != nil {
			bin = path.Join(c.entry.guestDir(), c.entry.Bin)
		}
		fill := strings.NewReplacer("{version}", c.version, "{bin}", bin, "{prefix}", path.Dir(bin))
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if value := values[name]; bin != "" || !strings.Contains(value, "{bin}") && !strings.Contains(value, "{prefix}") {
				env = append(env, name+"="+fill.Replace(value))
			}
		}
	}
	return env
}

// Shares returns the store's folders that the sandbox must see.
func (k *Kit) Shares() (shares []sandbox.Share) {
	for _, c := range k.choices {
		if c.entry != nil {
			shares = append(shares, sandbox.Share{HostPath: c.entry.files(), GuestPath: c.entry.guestDir()})
		}
	}
	return shares
}

// Identity is text that differs between any two kits that give a sandbox different things. It is empty for one that
// changes nothing.
func (k *Kit) Identity() string {
	identity := k.Path("") + strings.Join(k.Env(), " ")
	for _, share := range k.Shares() {
		identity += " " + path.Base(path.Dir(share.HostPath))
	}
	return identity
}

// Copy sends a share to a sandbox whose backend shares no disk. The copy is the sandbox's alone. It is made read-only
// so that a set-up which writes to it fails as it would elsewhere, and is not kept without that part.
func Copy(share sandbox.Share, script func(stdin io.Reader, script string, args ...string) error) error {
	const unpack = `[ ! -e "$1" ] || { chmod -R u+w "$1" && rm -rf "$1"; } || exit
mkdir -p "$1" && cd "$1" && tar -xpf - && cat >/dev/null && chmod -R a-w .`
	reader, writer := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		archive := tar.NewWriter(writer)
		err := cmp.Or(archive.AddFS(os.DirFS(share.HostPath)), archive.Close())
		writer.CloseWithError(err)
		packed <- err
	}()
	err := script(reader, unpack, share.GuestPath)
	reader.Close()
	if err = cmp.Or(err, <-packed); err != nil {
		return fmt.Errorf("copy %s into the sandbox: %w", path.Base(share.GuestPath), err)
	}
	return nil
}

// describe is a choice in a proof, given the version that was seen.
func (c choice) describe(printed string) proof.Toolchain {
	w := c.want
	t := proof.Toolchain{Name: w.Name, Version: printed, Wanted: w.Version, WantedBy: w.From}
	if c.entry != nil {
		t.Fetched = &c.entry.Fetched
	}
	switch {
	case !w.allowed().Allows(w.of.VersionIn(printed)):
		t.Substitute = cmp.Or(c.shortfall, "set-up or the repository's own settings chose that")
	case w.Recorded != nil && (c.entry == nil || !slices.Equal(c.entry.Packages, w.Recorded.Packages)):
		t.Substitute = "the very packages could not be had"
	}
	return t
}

// Disclosures has a sentence for each toolchain that is not as it was wanted.
func (k *Kit) Disclosures() (sentences []string) {
	for _, c := range k.choices {
		if sentence := c.describe(c.version).Disclosure(); sentence != "" {
			sentences = append(sentences, sentence)
		} else if c.version == "" && c.shortfall != "" {
			sentences = append(sentences, fmt.Sprintf("There is no %s: %s.", c.want.Name, c.shortfall))
		}
	}
	return sentences
}

// Describe completes the toolchains that were seen in a checkout which has been set up. What counts against a pin is
// the version that runs there, which set-up or a file of the repository's may have changed.
func (k *Kit) Describe(ctx context.Context, run Run, seen []proof.Toolchain) ([]proof.Toolchain, error) {
	seen = slices.Clone(seen)
	for _, c := range k.choices {
		if c.want.allowed().IsOpen() && c.onPath() == "" {
			continue
		}
		seen = slices.DeleteFunc(seen, func(t proof.Toolchain) bool { return t.Name == c.want.Name && c.want.of.VersionIn(t.Version) == "" })
		if !slices.ContainsFunc(seen, func(t proof.Toolchain) bool { return t.Name == c.want.Name }) {
			printed, err := askVersion(ctx, run, c.want.of.VersionCall())
			if err != nil {
				return nil, err
			}
			seen = append(seen, proof.Toolchain{Name: c.want.Name, Version: cmp.Or(printed, c.version)})
		}
		for i, t := range seen {
			if t.Name == c.want.Name {
				seen[i] = c.describe(t.Version)
			}
		}
	}
	return seen, nil
}
