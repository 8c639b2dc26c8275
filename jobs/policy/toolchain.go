package policy

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/version"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

// Toolchain is a toolchain or a package manager that a repository asks for. It names a version and nothing else: which
// package provides it, and from where, is for Errand and the operator to say.
type Toolchain struct {
	// Name is one of [Ecosystems.ToolchainNames], such as "node".
	Name string `json:"name"`
	// Version is a [version.Range]. Empty means any.
	Version string `json:"version,omitempty"`
	// From is where it was said, such as ".nvmrc".
	From string `json:"from,omitempty"`
}

// StockService is a kind of server that Errand knows how to start.
type StockService string

// The stock services. Each reads the variables that its official image does.
const (
	Postgres StockService = "postgres"
	MySQL    StockService = "mysql"
	Redis    StockService = "redis"
)

// Call returns the service's arguments, or for a stock service the words that stand for them.
func (s Service) Call() []string {
	if s.Use == "" {
		return s.Run
	}
	return append([]string{string(s.Use)}, strings.Fields(s.Version)...)
}

// addPins completes the toolchains from the version files in the root and in the folders where commands start.
func (p *Policy) addPins(tree fs.FS, ecosystems Ecosystems) (err error) {
	if ecosystems.Toolchains == nil {
		return nil
	}
	var dirs []string
	for _, c := range slices.Concat(p.Commands, p.Setup) {
		dirs = append(dirs, cmp.Or(c.Dir, "."))
	}
	if p.Toolchains, err = ecosystems.Toolchains(tree, dirs, p.Toolchains); err != nil {
		return fmt.Errorf("read the repository's version pins: %w", err)
	}
	return nil
}

func (d *decoder) toolchainsField(p *Policy) field {
	known := fields{}
	for _, name := range d.ecosystems.ToolchainNames {
		known[name] = field{textShape, "A version or a range, such as 22, 3.12.x or >=1.22", func(e yamlfile.Entry) {
			p.Toolchains = append(p.Toolchains, Toolchain{Name: name, Version: d.version(e), From: p.File})
		}}
	}
	return d.inner("The versions to use, over those that the repository pins elsewhere", `toolchains: {node: "22"}`, known)
}

func (d *decoder) version(e yamlfile.Entry) string {
	text := d.text(e, `"22"`)
	if _, err := version.ParseRange(text); err != nil {
		d.fail(e.Line, err.Error(), `write a version or a range, such as "22", "3.12.x", ">=1.22" or any`)
	}
	return text
}

func (d *decoder) port(e yamlfile.Entry) int {
	text := d.text(e, "5433")
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port < 1024 {
		d.fail(e.Line, "port cannot be "+quote(text), "use a number from 1024 to 65535")
	}
	return int(port)
}

func (d *decoder) checkService(line int, s Service, faulty faultyKeys) {
	switch {
	case faulty.include("run", "use"):
	case s.Run == nil && s.Use == "":
		d.fail(line, "the service "+s.Name+" has nothing to run", "add run: [program, argument], or use: postgres, mysql or redis")
	case s.Use != "" && (s.Run != nil || s.Ready != nil):
		d.fail(line, "the service "+s.Name+" has use, which says how it runs", "remove use, or remove run and ready")
	case s.Use == "" && (s.Version != "" || s.Port != 0):
		d.fail(line, "version and port are for a service that has use", "remove them from "+s.Name)
	}
}

func (w *printer) toolchains(wanted []Toolchain) {
	if len(wanted) > 0 {
		w.line(0, "toolchains:")
	}
	for _, t := range wanted {
		w.origin(t.From)
		if _, err := version.ParseRange(t.Version); err != nil {
			w.line(1, "# "+t.Name+": "+err.Error())
		} else {
			w.text(1, t.Name, cmp.Or(t.Version, "any"))
		}
	}
}

func (w *printer) service(s Service) {
	w.origin(s.From)
	w.line(1, scalar(s.Name)+":")
	w.text(2, "use", string(s.Use))
	w.text(2, "version", s.Version)
	if s.Port != 0 {
		w.line(2, "port: "+strconv.Itoa(s.Port))
	}
	w.list(2, "run", s.Run)
	w.list(2, "ready", s.Ready)
	w.env(s.Env)
}
