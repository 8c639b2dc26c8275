package hidden

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Anyone can write a comment, and goldmark takes quadratic time or memory for some that fit in one. These bounds are far
// above what people write.
const (
	// maxDepth counts the blocks that are open at once. A level of a list is two.
	maxDepth = 100
	// maxCells counts the empty cells that fill up short rows too.
	maxCells = 50_000
	// maxSearch is the bytes that may be read in search of addresses that never end.
	maxSearch = 8 << 20
	// maxAddresses is the bytes of addresses beyond the text's own length, as each use of a definition repeats one.
	maxAddresses = 100 << 10
)

// effort is what one reading of a text has cost. Once it is over a bound, the costly constructs are read as plain text.
type effort struct {
	tooDeep                  bool
	cells, search, addresses int
}

func (e *effort) exceeded() bool {
	return e.tooDeep || e.cells > maxCells || e.search > maxSearch || e.addresses > maxAddresses
}

// newParser returns a parser for one text. It knows no emphasis, which hides nothing.
func (e *effort) newParser(links linkParser, extraBlocks ...util.PrioritizedValue) parser.Parser {
	blocks := append(parser.DefaultBlockParsers(), extraBlocks...)
	for i, block := range blocks {
		if inner, ok := block.Value.(parser.BlockParser); ok {
			blocks[i].Value = boundedBlocks{inner, e}
		}
	}
	return parser.NewParser(
		parser.WithBlockParsers(blocks...),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(boundedLinks{links, e}, 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300), util.Prioritized(parser.NewRawHTMLParser(), 400),
		),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	)
}

// Parse reads what [Strip] returned as CommonMark without emphasis, at a cost that no text can make large.
func Parse(source []byte) ast.Node {
	spent := &effort{addresses: -len(source)}
	return spent.newParser(parser.NewLinkParser().(linkParser)).Parse(text.NewReader(source))
}

type boundedBlocks struct {
	parser.BlockParser
	*effort
}

func (b boundedBlocks) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for node := parent; node != nil; node = node.Parent() {
		depth++
	}
	// A list must get its item, and a paragraph, which has no trigger, holds no further block.
	if depth > maxDepth && parent.Kind() != ast.KindList && b.Trigger() != nil {
		b.tooDeep = true
		return nil, parser.NoChildren
	}
	return b.BlockParser.Open(parent, reader, pc)
}

// linkParser is goldmark's, which must also hear of the end of each block.
type linkParser interface {
	parser.InlineParser
	parser.CloseBlocker
}

type boundedLinks struct {
	linkParser
	*effort
}

func (l boundedLinks) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	if l.exceeded() {
		return nil
	}
	line, _ := block.PeekLine()
	node := l.linkParser.Parse(parent, block, pc)
	l.addresses += len(destination(node))
	// Parentheses that are still unread after it were no address, though the label may name a definition.
	if rest, _ := block.PeekLine(); bytes.HasPrefix(line, []byte("](")) && (node == nil || len(rest) == len(line)-1) {
		l.search += len(line)
	}
	return node
}

type boundedTables struct {
	parser.ParagraphTransformer
	*effort
}

func (t boundedTables) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	lines, columns := node.Lines(), 0
	for _, segment := range lines.Sliced(0, lines.Len()) {
		if line := segment.Value(reader.Source()); len(bytes.Trim(line, "|-: \t\v\f\n")) == 0 {
			columns = max(columns, bytes.Count(line, []byte("|")))
		}
	}
	t.cells += columns * lines.Len()
	if !t.exceeded() {
		t.ParagraphTransformer.Transform(node, reader, pc)
	}
}
