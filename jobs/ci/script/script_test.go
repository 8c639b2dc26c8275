package script

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/ci/expression"
)

var start = Start{Root: "/w", Dir: "/w", Env: map[string]string{"FLAGS": "-a  -b", "NONE": ""}}

// described gives each call as a line, with what is special about it.
func described(text string) string {
	var lines []string
	for _, c := range Calls(text, start) {
		line := Line(c.Args)
		for _, note := range []struct {
			applies bool
			text    string
		}{{c.Dir != "/w", " in " + c.Dir}, {c.Env["X"] != "", " X=" + c.Env["X"]}, {c.Partial, " partial"}, {c.Globs, " globs"}, {c.Maybe, " maybe"}} {
			if note.applies {
				line += note.text
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestCalls(t *testing.T) {
	for text, want := range map[string]string{
		"a && b \\\n  c # d\ne | f\ng || h\ni &":                     "a; b c; e; g",
		`t $FLAGS "$FLAGS" $NONE "" a\ b '$x' ${UNSET:-d}`:           `t -a -b '-a  -b' '' 'a b' '$x' d`,
		"t $(date) $UNSET ~/x a" + expression.Gap + " last":          "t last partial",
		"$TOOL run; t src/*.c 'x*'":                                  "t src/*.c x* globs",
		"cd web; a; (cd ../api && b); c; cd -; d":                    "a in /w/web; b in /w/api; c in /w/web; d",
		"pushd $GITHUB_WORKSPACE/x; a $(pwd); popd; b":               "a /w/x in /w/x; b",
		`cd "$(dirname "$0")/.."; a`:                                 "a",
		"X=1 a; b; X=2; c $X; export X; d; export X=$UNSET; e":       "a X=1; b; c 2; d X=2; e",
		"env X=1 timeout 5m xvfb-run -a t; time bash -ec 'a; b'":     "t X=1; a; b",
		`if [ "$RUNNER_OS" = Linux ]; then a; else b; fi`:            "a",
		`if [[ x != x ]]; then a; elif [ -f r ]; then b; else c; fi`: "b maybe; c maybe",
		`[ a = b ] && a; [ a = b ] || b; [ -f x ] && c`:              "b; c maybe",
		"for d in a b; do t $d; done; case $1 in x) u;; esac":        "t partial maybe; u maybe",
		"a; if": "",
	} {
		assert.Equal(t, want, described(text), text)
	}
}

func TestAppended(t *testing.T) {
	const text = `echo "A=$FLAGS" >> "$GITHUB_ENV"; echo B=1 >> $GITHUB_OUTPUT; if x; then echo C=1 >> $GITHUB_ENV; fi`
	assert.Equal(t, map[string]string{"A": "-a  -b"}, Appended(text, "GITHUB_ENV", start))
}

const makefile = `GO ?= go
TAGS := -tags $(KIND)
LIST = $(shell $(GO) list ./...)
LOOP = $(LOOP)
.PHONY: all test
all: test
test: tools test # comment
	@cd sub && $(GO) test $(TAGS) \
	  $(LIST) $(LOOP)
	-broken 'quote
	after $$FLAGS
tools:
	$(MAKE) other
`

func TestMakefile(t *testing.T) {
	m := ReadMakefile(makefile)
	assert.Equal(t, "make other; go test -tags x in /w/sub partial; after -a -b", described(m.Script([]string{"-j", "4", "KIND=x"}, nil)))
	assert.Empty(t, m.Script([]string{"absent"}, nil))
}

func TestVariablesCannotMultiplyAScript(t *testing.T) {
	assert.Equal(t, "t partial", described("A=x\n"+strings.Repeat("A=$A$A$A$A\n", 40)+"t $A"))
	text := "t:\n\tt $(A)\n"
	for _, name := range "ABCDEFG" {
		text += string(name) + "=" + strings.Repeat("$("+string(name+1)+")", 100) + "\n"
	}
	assert.Empty(t, ReadMakefile(text).Script(nil, nil))
}

func FuzzCalls(f *testing.F) {
	f.Add(makefile)
	f.Add(`if [ a = "$B" ]; then X=${Y:-z} env t "$(pwd)" | u; fi; export A; echo A=b >>$F`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, c := range Calls(text+"\n"+ReadMakefile(text).Script(nil, nil), start) {
			require.NotEmpty(t, c.Args)
			require.NotContains(t, strings.Join(c.Args, " "), expression.Gap)
		}
		Appended(text, "F", start)
	})
}
