package guide

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestAMapIsShortHoweverLargeTheTree(t *testing.T) {
	tree := fstest.MapFS{"pom.xml": {}, "README.md": {}, "src/main/java/shop/Cart.java": {}, "src/main/java/shop/tax/Rate.java": {}}
	assert.Equal(t, "README.md, pom.xml\nsrc/main/java/shop/: tax/, Cart.java", Map(tree))

	for i := range 2000 {
		tree[fmt.Sprintf("module-%02d/part-%02d/file", i%80, i/80)] = &fstest.MapFile{}
		tree[fmt.Sprintf("file-%d", i)] = &fstest.MapFile{}
	}
	drawn := Map(tree)
	assert.Contains(t, drawn, "module-00/: part-00/, part-01/")
	assert.Contains(t, drawn, "and 1978 more")
	assert.Less(t, len(drawn), 3300)
}
