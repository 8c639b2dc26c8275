package rust

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

var registry = &egress.Registry{Preset: "cargo", Find: findSources, CertificateVariables: []string{"CARGO_HTTP_CAINFO"}}

// cargoSettings are the parts of Cargo's config.toml that say where crates come from.
type cargoSettings struct {
	Source     map[string]cargoSource   `toml:"source,omitempty"`
	Registries map[string]cargoRegistry `toml:"registries,omitempty"`
}

type cargoSource struct {
	ReplaceWith string `toml:"replace-with,omitempty"`
	Registry    string `toml:"registry,omitempty"`
}

type cargoRegistry struct {
	Index string `toml:"index,omitempty"`
}

const defaultCargoSource = "crates-io"

// findSources writes a config.toml, since no variable can replace a source. It stays in the home folder, where later
// commands need it to find what was downloaded.
func findSources(ctx context.Context, server egress.Environment, found *egress.Sources) error {
	configured, err := readCargoSettings(server)
	if err != nil {
		return err
	}
	inside := cargoSettings{Registries: map[string]cargoRegistry{}}
	for _, name := range slices.Sorted(maps.Keys(configured.Registries)) {
		if address, err := addSource(found, configured.Registries[name].Index); err == nil { // else no web address
			inside.Registries[name] = cargoRegistry{Index: address}
		}
	}
	if mirror := configured.mirror(); mirror != "" {
		address, err := addSource(found, mirror)
		if err != nil {
			return fmt.Errorf("the replacement for Cargo's default source: %w", err)
		}
		inside.Source = map[string]cargoSource{
			defaultCargoSource: {ReplaceWith: "errand-mirror"}, "errand-mirror": {Registry: address},
		}
	} else {
		address, err := defaultCargoIndex(ctx, server)
		if err != nil {
			return fmt.Errorf("%w: install Cargo, or replace its default source in its config.toml", err)
		}
		if _, err := addSource(found, address); err != nil {
			return fmt.Errorf("the default index of Cargo: %w", err)
		}
	}
	content, err := toml.Marshal(inside)
	found.Files[sandbox.Home+"/.cargo/config.toml"] = string(content)
	return err
}

func readCargoSettings(server egress.Environment) (cargoSettings, error) {
	settings := cargoSettings{Registries: map[string]cargoRegistry{}}
	home := cmp.Or(server.Get("CARGO_HOME"), filepath.Join("/", server.Get("HOME"), ".cargo"))
	for _, name := range []string{"config", "config.toml"} { // Cargo prefers the older name
		data, err := os.ReadFile(filepath.Join(home, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil {
			err = toml.Unmarshal(data, &settings)
		}
		if err != nil {
			return settings, fmt.Errorf("read Cargo's %s: %w", name, err)
		}
		break
	}
	for _, pair := range server {
		variable, address, _ := strings.Cut(pair, "=")
		name, isRegistry := strings.CutPrefix(variable, "CARGO_REGISTRIES_")
		if name, isIndex := strings.CutSuffix(name, "_INDEX"); isRegistry && isIndex {
			settings.Registries[strings.ToLower(strings.ReplaceAll(name, "_", "-"))] = cargoRegistry{Index: address}
		}
	}
	return settings, nil
}

// mirror follows the replacements of the default source to an index, if they end in one.
func (s cargoSettings) mirror() string {
	name := defaultCargoSource
	for range len(s.Source) {
		name = cmp.Or(s.Source[name].ReplaceWith, name)
	}
	if name == defaultCargoSource {
		return ""
	}
	return cmp.Or(s.Source[name].Registry, s.Registries[name].Index)
}

func addSource(found *egress.Sources, address string) (string, error) {
	address, sparse := strings.CutPrefix(address, "sparse+")
	u, err := found.Add(address)
	if err != nil {
		return "", err
	}
	if !sparse {
		return u.String(), nil
	}
	found.AddIndex(u, "config.json", crateLinks)
	return "sparse+" + u.String(), nil
}

func crateLinks(page []byte) []string {
	var config struct {
		Download string `json:"dl"`
	}
	if json.Unmarshal(page, &config) != nil {
		return nil
	}
	return []string{config.Download}
}

// defaultCargoIndex sees which host Cargo asks a proxy for, since it has no command that prints it. The proxy is a
// listener here that refuses, so nothing leaves the machine.
func defaultCargoIndex(ctx context.Context, server egress.Environment) (string, error) {
	home, err := os.MkdirTemp("", "errand-cargo-")
	if err != nil {
		return "", fmt.Errorf("make an empty home for cargo: %w", err)
	}
	defer os.RemoveAll(home)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("listen for cargo: %w", err)
	}
	asked := make(chan string, 1)
	refuse := func(w http.ResponseWriter, r *http.Request) {
		select {
		case asked <- r.Host:
		default:
		}
		w.WriteHeader(http.StatusForbidden)
	}
	observer := &http.Server{Handler: http.HandlerFunc(refuse), ReadHeaderTimeout: time.Minute}
	defer observer.Close()
	go func() { _ = observer.Serve(listener) }() // ends with Close

	_, err = server.With(
		"CARGO_HOME="+home, "CARGO_HTTP_PROXY=http://"+listener.Addr().String(), "no_proxy=", "NO_PROXY=",
		"CARGO_NET_RETRY=0", "CARGO_NET_OFFLINE=false", "CARGO_REGISTRIES_CRATES_IO_PROTOCOL=sparse",
		"RUSTUP_AUTO_INSTALL=0",
	).Ask(ctx, "cargo", "search", "--registry", defaultCargoSource, "errand")
	select {
	case host := <-asked:
		return "sparse+https://" + host + "/", nil
	default:
		return "", cmp.Or(err, errors.New("cargo asked for no index"))
	}
}
