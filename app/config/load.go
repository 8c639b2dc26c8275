package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the size of the largest file that is read.
const MaxFileSize = 256 << 10

// Load reads the file at path. If there is none, the error is [fs.ErrNotExist].
func Load(path string) (*Config, error) {
	data, err := readCapped(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; create the file, or name another with --config", err)
	} else if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Default returns the settings of an empty file in the folder dir.
func Default(dir string) (*Config, error) {
	c, err := Parse(filepath.Join(dir, "errand.yml"), nil)
	if err != nil {
		return nil, err
	}
	c.File = ""
	return c, nil
}

// Parse reads data as the file at path. It reports all that is wrong at once, each an [*Error] on a line of its own.
func Parse(path string, data []byte) (*Config, error) {
	file, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("find the folder of %s: %w", path, err)
	}
	r := &report{file: path, lines: map[string]int{}}
	c := fixedDefaults()
	if body := parseYAML(data, r); body != nil {
		d := decoder{report: r, anchors: map[string]ast.Node{}}
		d.decode(body, reflect.ValueOf(c).Elem(), "")
	}
	c.File = file
	c.derive(r.given)
	c.deriveProfiles(r.given)
	c.deriveEnvironments()
	c.resolvePaths(filepath.Dir(file), r)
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

// plainText converts UTF-16 to UTF-8, and drops a byte order mark and carriage returns.
func plainText(data []byte) []byte {
	decoder := unicode.BOMOverride(transform.Nop)
	if len(data) >= 2 && data[0] == 0 {
		decoder = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	} else if len(data) >= 2 && data[1] == 0 {
		decoder = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	if text, _, err := transform.Bytes(decoder, data); err == nil {
		data = text
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

// parseYAML returns nil for a file that is empty or has been reported.
func parseYAML(data []byte, r *report) ast.Node {
	if len(data) > MaxFileSize {
		r.atLine(0, "the file is larger than 256 KB; shorten it, or check that it is the right file")
		return nil
	}
	text := plainText(data)
	if !checkLines(text, r) {
		return nil
	}
	tokens := lexer.Tokenize(string(text))
	if !checkShape(tokens, r) {
		return nil
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		// The library's own text quotes the lines around, which may hold a secret pasted by mistake.
		line, message := 0, "it cannot be parsed"
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			line, message = syntax.GetToken().Position.Line, syntax.GetMessage()
		}
		r.atLine(line, "not valid YAML: %s; check the indentation, quotes and brackets, and write each key once", message)
		return nil
	}
	var body ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			r.atLine(lineOf(doc.Body), "a second YAML document starts here; remove the --- line above")
			return nil
		}
		body = doc.Body
	}
	return body
}

// checkLines reports what the parser would take silently, or explain badly.
func checkLines(text []byte, r *report) bool {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		content := bytes.TrimLeft(line, " \t\n")
		isComment := len(content) == 0 || content[0] == '#'
		switch {
		case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
			r.atLine(number, "this is not text; save the file as UTF-8")
		case !isComment && bytes.IndexByte(line[:len(line)-len(content)], '\t') >= 0:
			r.atLine(number, "the line is indented with a tab; use spaces")
		default:
			continue
		}
		return false
	}
	return true
}
