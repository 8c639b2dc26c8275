package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// SharedFileNames are the names that an organisation's file may have, at the root of its .github repository.
func SharedFileNames() []string { return []string{"errand.yml", "errand.yaml"} }

// File is a file of settings. The zero value stands for one that does not exist.
type File struct {
	// Repository is set for an organisation's file that was not read from a disk.
	Repository string
	Name       string
	Content    []byte
}

// String names the file in messages.
func (f File) String() string { return strings.TrimPrefix(f.Repository+":"+f.Name, ":") }

// Shared reads an organisation's file from a tree of the repository that has it.
func Shared(tree fs.FS, repository string, ceiling Ceiling) (File, error) {
	file, err := readFile(tree, SharedFileNames(), ceiling)
	if mistake, ok := errors.AsType[*Error](err); ok {
		mistake.File = repository + ":" + mistake.File
	}
	file.Repository = repository
	return file, err
}

// addedKeys are those whose values are put together. Of any other, the repository's takes the place of the organisation's.
var addedKeys = []string{automationsKey, "protected_paths"}

// ParseOver is [Parse] for a repository's file that has its organisation's beneath it.
func ParseOver(own, shared File, ceiling Ceiling, ecosystems Ecosystems) (*Policy, error) {
	p := defaults(own.Name, ceiling, ecosystems)
	upper, lower := decoder{file: own, ceiling: ceiling, ecosystems: ecosystems}, decoder{file: shared, ceiling: ceiling, ecosystems: ecosystems}
	root, beneath := upper.root(), lower.root()
	written := map[string]bool{}
	for _, e := range root.Entries {
		written[printedKey(e.Key)] = written[printedKey(e.Key)] || e.Value.Kind != yamlfile.Empty && !slices.Contains(addedKeys, e.Key)
	}
	beneath.Entries = slices.DeleteFunc(beneath.Entries, func(e yamlfile.Entry) bool { return written[printedKey(e.Key)] })
	if shared.Name != "" {
		p.Origins = map[string]string{}
	}
	if err := errors.Join(lower.read(beneath, p), upper.read(root, p)); err != nil {
		return nil, err
	}
	return p, nil
}

// printedKey is the key under which a value is shown.
func printedKey(key string) string {
	if key == "test" {
		return "commands"
	}
	return key
}

// root parses the decoder's file, and notes what is wrong with its size or its YAML.
func (d *decoder) root() *yamlfile.Value {
	if limit := d.ceiling.fileBytes(); int64(len(d.file.Content)) > limit {
		d.fail(0, fmt.Sprintf("the file is over %d KB (limits.config_size)", limit>>10), "move long scripts into files of their own")
		return &yamlfile.Value{Kind: yamlfile.Empty}
	}
	root, broken := yamlfile.ParseAll(d.file.Content)
	for _, mistake := range broken {
		d.fail(mistake.Line, mistake.Problem, mistake.Fix)
	}
	return root
}

// read lays a file's values over a policy, and returns all its mistakes.
func (d *decoder) read(root *yamlfile.Value, p *Policy) error {
	d.policy(root, p)
	for _, e := range root.Entries {
		if key := printedKey(e.Key); p.Origins != nil && e.Value.Kind != yamlfile.Empty {
			p.Origins[key] = strings.TrimPrefix(fmt.Sprintf("%s and %s:%d", p.Origins[key], d.file, e.Line), " and ")
		}
	}
	if len(d.mistakes) == 0 {
		return nil
	}
	for _, refused := range p.Refused { // so that all can be mended at one go
		if refused.File == d.file.String() {
			d.mistakes = append(d.mistakes, refused)
		}
	}
	return joinMistakes(d.file.String(), d.mistakes)
}
