package expression

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var known = Context{
	"runner.os": "Linux", "always()": true,
	"matrix": map[string]any{
		"python": Scalar("3.10"), "go": Scalar("22"), "fast": Scalar("false"), "db": map[string]any{"kind": Scalar("pg")},
		"made": Unknown{},
	},
}

func TestConditions(t *testing.T) {
	for want, conditions := range map[Truth][]string{
		Yes: {
			"runner.os == 'linux'", "${{ matrix.go < 24 }}", "matrix.python == '3.10'", "matrix.python != '3.1'", "!matrix.fast",
			"matrix.fast == false", "matrix.fast == 'false'", "!matrix.absent", "matrix.absent == ''", "Matrix['DB'].kind == 'pg'",
			`contains(fromJSON('["3.9", "3.10"]'), matrix.python)`, "secrets.X || always()", "matrix.go >= 22 && (1 < 2)", "'true' != true",
		},
		No: {"runner.os == 'Windows' && secrets.X", "secrets.X && matrix.absent", "endsWith(matrix.python, 't')", "matrix.go > 22", "null"},
		Maybe: {
			"secrets.X != ''", "steps.cache.outputs.hit != 'true'", "matrix.made.os == 'x'", "matrix[secrets.X]", "hashFiles('a')", "a ==",
			"(true", "${{ false }} ", "matrix.*.kind", strings.Repeat("(", 100) + "true" + strings.Repeat(")", 100), "",
		},
	} {
		for _, condition := range conditions {
			assert.Equal(t, want, known.Condition(condition), condition)
		}
	}
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"1.${{ matrix.go }}.x": "1.22.x",
		"${{ matrix.tox || format('py{0} {{x}}', matrix.python) }}": "py3.10 {x}",
		"${{ runner.os == 'macOS' && '-x' || '' }}!":                "!",
		"${{ 'it''s }} here' }}":                                    "it's }} here",
		"a ${{ secrets.TOKEN }} b":                                  "a " + Gap + " b",
		"${{ secrets.TOKEN || 'plain' }}":                           Gap,
	} {
		assert.Equal(t, want, known.Text(text), text)
	}
	assert.Equal(t, map[string]any{"os": []any{"a"}}, known.Value(`${{ fromJSON('{"OS": ["a"]}') }}`))
	assert.Equal(t, Unknown{}, known.Value("v${{ needs.a.outputs.b }}"))
}

func TestFormatCannotMultiplyAText(t *testing.T) {
	code := "'x'"
	for range 20 {
		code = "format('{0}{0}{0}{0}{0}{0}{0}{0}', " + code + ")"
	}
	assert.Equal(t, Gap, known.Text("${{ "+code+" }}"))
}

func FuzzText(f *testing.F) {
	f.Add("${{ matrix.go < 24 && format('{0}', fromJSON('[1]')[0]) || matrix['db'].kind }}")
	f.Fuzz(func(t *testing.T, text string) {
		require.LessOrEqual(t, len(known.Text(text)), len(text)+maxText)
		known.Condition(text)
	})
}
