//go:build !cgo

package treesitter

import "github.com/errand-bot/errand/jobs/internal/codegraph/graph"

// Parse is nil, since tree-sitter is written in C.
var Parse func(graph.Language, []byte) *graph.Facts
