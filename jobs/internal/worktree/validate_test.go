package worktree

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheSizeLimitCountsWhatChanged(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, `seq 20000 >rows.csv; seq 20000 | tr '\n' , >bundle.js; seq 9000 | tr '\n' '\0' >table.bin`), t.Context()
	files := f.files(f.base)
	rows := files["rows.csv"]
	replace := func(name, old, with string) Edit {
		return Edit{Path: name, Content: []byte(strings.Replace(files[name], old, with, 1))}
	}
	for name, c := range map[string]struct {
		edits []Edit
		want  string
	}{
		"one line":         {edits: []Edit{replace("rows.csv", "\n777\n", "\nseven\n")}},
		"both ends":        {edits: []Edit{{Path: "rows.csv", Content: []byte("head\n" + rows + "tail\n")}}},
		"lines removed":    {edits: []Edit{{Path: "rows.csv", Content: []byte(rows[5000:60000])}}},
		"in one long line": {edits: []Edit{replace("bundle.js", ",777,", ",seven,")}},
		"in a binary file": {edits: []Edit{replace("table.bin", "777", "seven")}},
		"moved and edited": {edits: []Edit{{Path: "rows.csv", Remove: true}, {Path: "data/rows.csv", Content: []byte("head\n" + rows)}}},
		"a copy": {
			edits: []Edit{{Path: "data/copy.csv", Content: []byte(rows)}, {Path: "note", Content: []byte("x")}},
			want:  `has 108895 bytes, over the limit of 100 bytes, with 108894 in "data/"`,
		},
		"lines repeated": {edits: []Edit{{Path: "rows.csv", Content: []byte(rows + rows)}}, want: "has 108894 bytes"},
		"rewritten":      {edits: []Edit{{Path: "rows.csv", Content: []byte(strings.ReplaceAll(rows, "\n", ";\n"))}}, want: "over the limit"},
	} {
		head, err := f.repo.CommitEdits(ctx, f.base, c.edits, "edit", bot)
		require.NoError(t, err)
		if err := f.repo.Validate(ctx, f.base, head, Limits{Bytes: 100}); c.want == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.want, name)
		}
	}
}

func TestNamesThatClashByCase(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, "mkdir docs kernel; touch README.md docs/a.md kernel/xt_MARK.h kernel/xt_mark.h caf\u00e9.txt"), t.Context()
	for _, c := range []struct {
		edits []Edit
		want  []string
	}{
		{[]Edit{{Path: "Readme.md"}}, []string{`"Readme.md" differs only in case from "README.md"`}},
		{[]Edit{{Path: "Docs/b.md"}}, []string{`"Docs" differs only in case from "docs"`}},
		{[]Edit{{Path: "src/new/Util.java"}, {Path: "src/new/util.java"}, {Path: "docs/A.md"}}, []string{`"src/new/util.java"`, `"docs/A.md"`}},
		{[]Edit{{Path: "CAFE\u0301.txt"}}, []string{"differs only in case"}},
		{[]Edit{{Path: "README.md", Remove: true}, {Path: "Readme.md"}}, nil},
		{[]Edit{{Path: "docs/README.md"}, {Path: "kernel/xt_TOS.h"}, {Path: "kernel/xt_tos.h"}}, nil},
	} {
		head, err := f.repo.CommitEdits(ctx, f.base, c.edits, "edit", bot)
		require.NoError(t, err)
		err = f.repo.Validate(ctx, f.base, head, Limits{})
		assert.Equal(t, c.want == nil, err == nil, "%v: %v", c.edits, err)
		for _, want := range c.want {
			assert.ErrorContains(t, err, want)
		}
	}
}
