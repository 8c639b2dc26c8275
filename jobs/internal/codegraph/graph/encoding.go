package graph

import (
	"encoding/binary"
	"errors"
)

// ErrDamaged means that stored facts cannot be read.
var ErrDamaged = errors.New("the stored facts are damaged")

// Encode packs the facts. A query reads those of every file, which would take gob or JSON several times as long.
func (f *Facts) Encode() []byte {
	var e encoder
	e.text(f.Package)
	e.numbers(bit(f.Broken), len(f.Symbols), len(f.Defs), len(f.Refs), len(f.Sets), len(f.Extends))
	for _, s := range f.Symbols {
		e.text(s.Scope, s.Owner, s.Name)
	}
	for _, d := range f.Defs {
		e.numbers(d.Symbol, int(d.Kind), d.Line, d.End-d.Line)
	}
	var last Ref
	for _, r := range f.Refs {
		e.numbers(r.Symbol, r.From-last.From, r.Line-last.Line, bit(r.Call))
		last = r
	}
	for _, set := range f.Sets {
		e.numbers(set.Type, bit(set.Interface), len(set.Methods))
		for _, m := range set.Methods {
			e.numbers(m.Symbol, m.Arity)
			e.data = binary.AppendVarint(e.data, int64(m.Signature))
		}
	}
	e.numbers(f.Extends...)
	return e.data
}

// Decode unpacks facts, and makes sure that each index in them is in range.
func Decode(data []byte) (*Facts, error) {
	d := decoder{data: data, whole: string(data)}
	f := &Facts{Package: d.text(), Broken: d.number() != 0}
	f.Symbols = make([]Symbol, d.count())
	f.Defs = make([]Def, d.count())
	f.Refs = make([]Ref, d.count())
	f.Sets = make([]MethodSet, d.count())
	f.Extends = make([]int, d.count())
	symbol := func() int { return d.within(d.number(), 0, len(f.Symbols)) }
	for i := range f.Symbols {
		f.Symbols[i] = Symbol{d.text(), d.text(), d.text()}
	}
	for i := range f.Defs {
		f.Defs[i] = Def{Symbol: symbol(), Kind: Kind(d.number()), Line: d.number()}
		f.Defs[i].End = f.Defs[i].Line + d.number()
	}
	var last Ref
	for i := range f.Refs {
		last = Ref{symbol(), d.within(last.From+d.number(), TopLevel, len(f.Defs)), last.Line + d.number(), d.number() != 0}
		f.Refs[i] = last
	}
	for i := range f.Sets {
		f.Sets[i] = MethodSet{symbol(), d.number() != 0, make([]SetMethod, d.count())}
		for j := range f.Sets[i].Methods {
			f.Sets[i].Methods[j] = SetMethod{symbol(), d.number(), uint64(d.wide())}
		}
	}
	for i := range f.Extends {
		f.Extends[i] = symbol()
	}
	if d.failed || len(d.data) > 0 {
		return nil, ErrDamaged
	}
	return f, nil
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

type encoder struct{ data []byte }

func (e *encoder) numbers(numbers ...int) {
	for _, n := range numbers {
		e.data = binary.AppendVarint(e.data, int64(n))
	}
}

func (e *encoder) text(texts ...string) {
	for _, text := range texts {
		e.numbers(len(text))
		e.data = append(e.data, text...)
	}
}

// decoder gives zeros once it has failed.
type decoder struct {
	data   []byte
	whole  string // texts are cut from it, with no allocation
	failed bool
}

func (d *decoder) wide() int64 {
	n, size := binary.Varint(d.data)
	d.failed = d.failed || size <= 0
	if d.failed {
		return 0
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) number() int { return int(d.wide()) }

func (d *decoder) within(n, from, end int) int {
	d.failed = d.failed || n < from || n >= end
	if d.failed {
		return 0
	}
	return n
}

func (d *decoder) count() int {
	n := d.number()
	return d.within(n, 0, len(d.data)+1)
}

func (d *decoder) text() string {
	size := d.count()
	start := len(d.whole) - len(d.data)
	d.data = d.data[size:]
	return d.whole[start : start+size]
}
