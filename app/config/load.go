package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// MaxFileSize is the size of the largest file that is read.
const MaxFileSize = 256 << 10

// Load reads the file at path. If there is none, the error is [fs.ErrNotExist].
func Load(path string, presets ...string) (*Config, error) {
	data, err := readCapped(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; create the file, or name another with --config", err)
	} else if err != nil {
		return nil, err
	}
	return Parse(path, data, presets...)
}

// Default returns the settings of an empty file in the folder dir.
func Default(dir string, presets ...string) (*Config, error) {
	c, err := Parse(filepath.Join(dir, "errand.yml"), nil, presets...)
	if err != nil {
		return nil, err
	}
	c.File = ""
	return c, nil
}

// Parse reads data as the file at path. It reports all that is wrong at once, each an [*Error] on a line of its own.
//
// Presets are the egress presets that there are. The file may name those, and has them all unless it does.
func Parse(path string, data []byte, presets ...string) (*Config, error) {
	file, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("find the folder of %s: %w", path, err)
	}
	r := &report{file: path, lines: map[string]int{}, presets: presets}
	c := fixedDefaults()
	dir := filepath.Dir(file)
	for _, beside := range []*string{&c.DataDir, &c.GitHub.PrivateKeyFile, &c.GitHub.WebhookSecretFile, &c.GitHub.ClientSecretFile} {
		*beside = filepath.Join(dir, *beside)
	}
	root := parseYAML(data, r)
	partial := len(r.errors) > 0
	decoder{r, dir}.decode(root, reflect.ValueOf(c).Elem(), "")
	if partial {
		return nil, r.err() // settings refer to each other, so one that is missing would have others blamed
	}
	c.File = file
	c.derive(r.given, presets)
	c.validate(r)
	if err := r.err(); err != nil {
		return nil, err
	}
	return c, nil
}

// YAML prints every setting, in a form that reads back the same.
func (c *Config) YAML() ([]byte, error) {
	return yaml.MarshalWithOptions(c,
		yaml.IndentSequence(true),
		yaml.CustomMarshaler(func(d time.Duration) ([]byte, error) { return []byte(formatDuration(d)), nil }),
		yaml.CustomMarshaler(func(s Size) ([]byte, error) { return []byte(s.String()), nil }),
	)
}

// readCapped stops one byte past the cap, so that the caller can tell a file that is too large.
func readCapped(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxFileSize+1))
}

// parseYAML reports the mistakes in the YAML itself, and returns the sections that have none.
func parseYAML(data []byte, r *report) *yamlfile.Value {
	if len(data) > MaxFileSize {
		r.atLine(0, "the file is larger than 256 KB; shorten it, or check that it is the right file")
		return &yamlfile.Value{}
	}
	root, mistakes := yamlfile.ParseAll(data)
	for _, mistake := range mistakes {
		r.atLine(mistake.Line, "%s; %s", mistake.Problem, mistake.Fix)
	}
	return root
}
