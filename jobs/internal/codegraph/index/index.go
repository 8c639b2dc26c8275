// Package index keeps what the parsers found, under keys that say what it was made from. So any index, however old,
// saves work and never gives a stale answer.
package index

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
)

// Version changes with the format, and whenever a parser would find something else in the same file.
const Version = 2

var header = fmt.Sprintf("errand code graph %d\n", Version)

// Repo is a repository's source files.
type Repo struct {
	Name string
	// Prefix makes a file's path the one by which the agent opens it.
	Prefix string `json:"-"`
	// Files are sorted by path.
	Files []File
	// Read returns each file's content, or nil for one that is gone or too large.
	Read func([]File) ([][]byte, error) `json:"-"`
}

// File is a path from a repository's root, and git's name for its content.
type File struct{ Path, ID string }

// Unit is what is made in one go: a Go package, the tests of one, or one file in another language.
type Unit struct {
	Name string
	// Key changes with the unit's own source, and Shape only with the declarations in it that any of its files may depend on.
	Key, Shape uint64
	Files      []UnitFile
	// Imports are the packages that it names, and Reached those whose types the names lead to.
	Imports, Reached []Import
	// Uses says what it takes from each of them, and Implied is a hash of its own methods that any of its files may
	// depend on without naming them.
	Uses    Packed
	Implied uint64
	// Names is the sorted API of a Go package, with T.M for a method. Each has in Sums a hash of its declaration, and
	// API is a hash of them all.
	Names []string
	Sums  []uint64
	API   uint64
	Types Packed
	// Library is set on the unit of a Go package's tests.
	Library Library
}

// Library is what a package's tests take from its functions and methods.
type Library struct {
	// Key is that of the package's unit, when Functions was last seen to hold.
	Key uint64
	// Functions is a hash of the signatures of those that are among the names in Mentions.
	Functions uint64
	Mentions  Packed
}

// UnitFile is a file's facts.
type UnitFile struct {
	Name, ID string
	// Functions is a hash of the signatures of the package's functions and methods that the file names.
	Functions uint64
	Facts     Packed
}

// Import is another package, as a unit was made with it.
type Import struct {
	Path string
	// Sum is a hash of the declarations that the unit uses, and Promoted one of all the methods of the types that it
	// embeds. API is the package's when both were last seen to hold.
	Sum, Promoted, API uint64
	Missing            bool
}

// Placed is a file's facts, with the path that it has now.
type Placed struct {
	Path  string
	Facts Packed
}

// Index is a set of units.
type Index struct {
	units map[string]*Unit
	used  map[string]bool
	// Made counts the units that were put in.
	Made int
}

// New returns an empty index.
func New() *Index { return &Index{units: map[string]*Unit{}, used: map[string]bool{}} }

// Get returns a unit, or nil.
func (x *Index) Get(name string) *Unit {
	x.used[name] = true
	return x.units[name]
}

// Put adds or replaces a unit.
func (x *Index) Put(unit *Unit) {
	x.units[unit.Name], x.used[unit.Name] = unit, true
	x.Made++
}

// Trim drops the units that nothing has asked for.
func (x *Index) Trim() {
	maps.DeleteFunc(x.units, func(name string, _ *Unit) bool { return !x.used[name] })
}

// Load adds the units of a saved index. If it fails, those before the fault stay.
func (x *Index) Load(r io.Reader) error {
	buffered := bufio.NewReaderSize(r, 1<<16)
	if first, _ := buffered.ReadSlice('\n'); string(first) != header {
		return fmt.Errorf("not an index of version %d", Version)
	}
	for decoder := gob.NewDecoder(buffered); ; {
		unit := &Unit{}
		if err := decoder.Decode(unit); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the index: %w", err)
		}
		if len(unit.Names) != len(unit.Sums) {
			return graph.ErrDamaged
		}
		x.units[unit.Name] = unit
	}
}

// Save writes the index.
func (x *Index) Save(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 1<<16)
	_, _ = buffered.WriteString(header) // Flush reports any failure
	encoder := gob.NewEncoder(buffered)
	for _, name := range slices.Sorted(maps.Keys(x.units)) {
		if err := encoder.Encode(x.units[name]); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// Packed is compressed by itself, with a checksum, so that saving an index only copies what has not changed.
type Packed []byte

// With no stream and these options, neither constructor can fail.
var (
	packer = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
		return encoder
	})
	unpacker = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<30))
		return decoder
	})
)

// Pack compresses data.
func Pack(data []byte) Packed { return slices.Clone(packer().EncodeAll(data, nil)) }

// Unpack fails with [graph.ErrDamaged].
func (p Packed) Unpack() ([]byte, error) {
	data, err := unpacker().DecodeAll(p, nil)
	if err != nil {
		return nil, errors.Join(graph.ErrDamaged, err)
	}
	return data, nil
}
