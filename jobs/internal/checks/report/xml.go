package report

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"regexp"

	"golang.org/x/net/html/charset"
)

// maxElements bounds the tags of an XML report. Real ones have a few for each test, or one for each line of code.
const maxElements = 4 * MaxTests

// DecodeXML reads the document whose root starts as given. Text around it, such as a package manager's banner, is
// passed over.
func DecodeXML(data []byte, root string, into any) error {
	start := bytes.Index(data, []byte(root))
	if start < 0 {
		return fmt.Errorf("it has no %s element", root[1:])
	}
	if bytes.Count(data, []byte("<")) > maxElements {
		return ErrTooMany
	}
	if declaration := bytes.LastIndex(data[:start], []byte("<?xml")); declaration >= 0 {
		start = declaration
	}
	// Some runners copy colour codes into the report, where XML forbids them.
	decoder := xml.NewDecoder(bytes.NewReader(controlReference.ReplaceAll(colour.ReplaceAll(data[start:], nil), nil)))
	decoder.CharsetReader = charset.NewReaderLabel
	return decoder.Decode(into)
}

// controlReference matches a reference to a character that XML forbids, which .NET writes all the same.
var controlReference = regexp.MustCompile(`&#x0*(?:[0-8BCEFbcef]|1[0-9A-Fa-f]);`)
