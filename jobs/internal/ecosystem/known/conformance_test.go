package known

import (
	"cmp"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

var update = flag.Bool("update", false, "write what is detected into each case's "+wantFile)

// wantFile is the file of a case that holds what "errand config init" writes for the others.
const wantFile = "want.yml"

// originLine matches the comments that say where a command was found, which package recipe tests.
var originLine = regexp.MustCompile(`(?m)^ *# From .*\n`)

// A testCase is a txtar archive in an ecosystem's testdata folder: a small repository, under lines of "key: words".
// The key "ecosystem" names its owner, "server" has variables that point its package manager at the registry $URL, with
// the case's files in $DIR, and each other key lists paths of one kind.
type testCase struct {
	path    string
	archive *txtar.Archive
	words   map[string][]string
}

func readCases(t *testing.T) []testCase {
	folders, err := os.ReadDir("..")
	require.NoError(t, err)
	var cases []testCase
	for _, folder := range folders {
		if !folder.IsDir() || folder.Name() == "known" {
			continue
		}
		paths, err := filepath.Glob(filepath.Join("..", folder.Name(), "testdata", "*.txtar"))
		require.NoError(t, err)
		require.NotEmpty(t, paths, "%s needs a case in its testdata folder", folder.Name())
		for _, name := range paths {
			archive, err := txtar.ParseFile(name)
			require.NoError(t, err)
			c := testCase{path: name, archive: archive, words: map[string][]string{}}
			for line := range strings.Lines(string(archive.Comment)) {
				if key, words, ok := strings.Cut(line, ": "); ok && !strings.HasPrefix(line, "#") {
					require.Contains(t, []string{"ecosystem", "server", "tests", "code", "dependencies", "runner"}, key, name)
					c.words[key] = strings.Fields(words)
				}
			}
			cases = append(cases, c)
		}
	}
	return cases
}

func TestEveryFolderIsListedOnce(t *testing.T) {
	owners := map[string]bool{}
	for _, c := range readCases(t) {
		owners[strings.Join(c.words["ecosystem"], " ")] = true
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(owners)), list(func(e *ecosystem.Ecosystem) []string { return []string{e.Name} }))
}

func TestCases(t *testing.T) {
	ceiling := policy.DefaultCeiling(Presets...)
	ceiling.Egress.Hosts = ForPolicy().BuiltinHosts()
	for _, c := range readCases(t) {
		t.Run(strings.TrimPrefix(c.path, "../"), func(t *testing.T) {
			tree := fstest.MapFS{}
			for _, file := range c.archive.Files {
				tree[file.Name] = &fstest.MapFile{Data: file.Data}
			}
			starter, _, err := policy.Starter(tree, ceiling, ForPolicy())
			require.NoError(t, err)
			starter = originLine.ReplaceAll(starter, nil)
			if *update {
				c.archive.Files = slices.DeleteFunc(c.archive.Files, func(file txtar.File) bool { return file.Name == wantFile })
				c.archive.Files = append(c.archive.Files, txtar.File{Name: wantFile, Data: starter})
				require.NoError(t, os.WriteFile(c.path, txtar.Format(c.archive), 0o644))
			} else {
				require.Contains(t, tree, wantFile, "run this test with -update")
				assert.Equal(t, string(tree[wantFile].Data), string(starter))
			}

			detected, err := policy.Load(tree, policy.File{}, ceiling, ForPolicy())
			require.NoError(t, err)
			for _, command := range detected.Commands {
				assert.True(t, command.Use != "" || command.Egress.IsClosed(), "only set-up may download, not %s", command.Name)
				assert.True(t, command.ReportFile == "" || strings.HasPrefix(command.ReportFile, sandbox.Home+"/"),
					"the report of %s would become part of the change", command.Name)
				if ask := RunnerOf(command.Run).AskForResults; command.Check && ask != nil {
					assert.Equal(t, command, ask(command), "a detected check already gives its results")
				}
			}
			for key, paths := range c.words {
				for _, name := range paths {
					if key == "ecosystem" || key == "server" {
						continue
					}
					assert.Equal(t, key == "tests", detected.IsTestFile(name), "whether %s is a test file", name)
					assert.Equal(t, key == "dependencies", policy.Match(DependencyFiles, name), "whether %s lists dependencies", name)
					assert.Equal(t, key == "runner", policy.Match(RunnerFiles, name), "whether %s configures a runner", name)
				}
			}

			tree[".github/errand.yml"] = &fstest.MapFile{Data: starter}
			written, err := policy.Load(tree, policy.File{}, ceiling, ForPolicy())
			require.NoError(t, err, "a repository must be able to write down what was detected")
			assert.Equal(t, originLine.ReplaceAllString(string(detected.YAML()), ""), originLine.ReplaceAllString(string(written.YAML()), ""))
		})
	}
}

func TestTablesAreWellFormed(t *testing.T) {
	for _, e := range Ecosystems {
		t.Run(e.Name, func(t *testing.T) {
			assert.Regexp(t, `^[a-z]+$`, e.Name)
			for _, glob := range slices.Concat(e.TestFiles, e.DependencyFiles, e.RunnerFiles, slices.Collect(maps.Keys(e.RunnerText))) {
				assert.True(t, doublestar.ValidatePattern(glob), glob)
			}
			for _, dir := range slices.Concat(e.DownloadCaches, e.BuildCaches, e.Scratch) {
				assert.True(t, filepath.IsLocal(dir) && dir == path.Clean(dir) && dir != ".", "%s must be a folder under home", dir)
				assert.Regexp(t, `^[\w./-]+$`, dir, "shell scripts list it among other words")
			}
			for program, behind := range e.Programs {
				assert.True(t, behind == "" || slices.Contains(slices.Collect(maps.Keys(Programs)), behind), "%s, behind %s", behind, program)
			}
			assert.Same(t, e, OfFamily(e.Family()), "its name is taken")
			for _, pattern := range slices.Concat(e.Calls.Tests, e.Calls.EveryMember, e.Calls.Interpreters, e.Source.Frameworks) {
				assert.NotRegexp(t, pattern, "", "it would match everything")
			}
			if e.Registry != nil {
				assert.Regexp(t, `^[a-z]+$`, e.Registry.Preset, "a preset must not look like a host")
				assert.NotNil(t, e.Registry.Find)
				for _, ending := range e.Registry.ReadingPosts {
					assert.Regexp(t, `^(/[^/]+)+$`, ending, "it would let a command publish")
				}
				require.NotEmpty(t, e.Version, "errand doctor needs it")
				assert.Contains(t, e.Programs, e.Version[0])
			}
		})
	}
}

func TestNoTwoEcosystemsClaimOneKey(t *testing.T) {
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(Presets))), len(Presets))
	requireDistinct(t, func(e *ecosystem.Ecosystem) map[string]string { return e.Flags })
	requireDistinct(t, func(e *ecosystem.Ecosystem) map[string]string { return e.CacheFilters })
	requireDistinct(t, func(e *ecosystem.Ecosystem) map[string]string { return e.Calls.RunVerbs })
	requireDistinct(t, func(e *ecosystem.Ecosystem) map[string]string { return e.Programs })
	requireDistinct(t, func(e *ecosystem.Ecosystem) map[string]string { return e.Env })
	requireDistinct(t, func(e *ecosystem.Ecosystem) map[string]string { return e.BuildFolders })
	requireDistinct(t, func(e *ecosystem.Ecosystem) map[string]string { return e.GeneratedLocks })
	requireDistinct(t, func(e *ecosystem.Ecosystem) map[string]*regexp.Regexp { return e.RunnerText })
}

func requireDistinct[K comparable, V any](t *testing.T, field func(*ecosystem.Ecosystem) map[K]V) {
	t.Helper()
	owners := map[K]string{}
	for _, e := range Ecosystems {
		for key := range field(e) {
			require.NotContains(t, owners, key, "%s claims it too", e.Name)
			owners[key] = e.Name
		}
	}
}

func TestNoReaderTakesNoiseForResults(t *testing.T) {
	for _, noise := range []string{"", "All good!\n", "{}", "<a/>", "\x00\xff"} {
		for _, format := range TestFormats {
			_, err := TestFormat(format.Name).Read([]byte(noise))
			assert.Error(t, err, "%s, %q", format.Name, noise)
		}
		for _, format := range CoverageFormats {
			_, err := CoverageFormat(format.Name).Read([]byte(noise))
			assert.Error(t, err, "%s, %q", format.Name, noise)
		}
		assert.Empty(t, StoppedEarly([]byte(noise)))
	}
}

func TestNoRunnerTouchesACommandThatIsNotItsOwn(t *testing.T) {
	tests := ecosystem.Selection{{Suite: "s", Name: "adds", Declared: "adds"}}
	for _, args := range [][]string{{"./check"}, {"sh", "run.sh"}, {"make", "test"}} {
		assert.Nil(t, RunnerOf(args).IsCall, args)
		narrowed, ok := Narrow(args, "", tests)
		assert.False(t, ok, args)
		assert.Equal(t, args, narrowed)
	}
}

// A change to comments alone is never proven, so each language must tell them from code, and find code after them.
func TestEveryLanguageTellsCodeFromComments(t *testing.T) {
	for _, e := range Ecosystems {
		for _, declared := range e.Languages {
			require.Regexp(t, `^[a-z0-9]+( [a-z0-9]+)*$`, declared.Extensions, e.Name)
			var comments []string
			for _, start := range slices.Concat(declared.Line, declared.WordLine) {
				comments = append(comments, start+" note")
			}
			for _, block := range declared.Blocks {
				comments = append(comments, block.Open+"\nnote\n"+block.Close)
			}
			require.NotEmpty(t, comments, declared.Extensions)
			for _, comment := range comments {
				assert.Equal(t, "before\nafter", declared.Code("before\n"+comment+"\nafter\n"), "%s: %s", declared.Extensions, comment)
			}
			family := cmp.Or(declared.Family, e.Family())
			for extension := range strings.FieldsSeq(declared.Extensions) {
				assert.True(t, e.Name == "other" || LanguageOf("a."+extension, "").Family == family, "%s is taken", extension)
			}
			for program := range strings.FieldsSeq(declared.Interpreters) {
				assert.True(t, e.Name == "other" || LanguageOf("a", "#!/usr/bin/env "+program).Family == family, "%s is taken", program)
			}
		}
	}
}

func TestSourceRulesAreWholeAndFindNothingInNoise(t *testing.T) {
	for _, e := range Ecosystems {
		t.Run(e.Name, func(t *testing.T) {
			rules, name := &e.Source, "src/a"+e.Source.Extension
			nothing := func(string) string { return "" }
			if rules.Extension != "" {
				require.Same(t, rules, SourceOf(name), "its extension is taken")
				require.Equal(t, e.Family(), LanguageOf(name, "").Family)
			} else {
				assert.Zero(t, ecosystem.Source{
					TestsAreFunctions: rules.TestsAreFunctions, SuiteIsModule: rules.SuiteIsModule, Packages: rules.Packages,
					Hooks: rules.Hooks, Doctest: rules.Doctest, InlineTests: rules.InlineTests, IsTestModule: rules.IsTestModule,
				}, "these hold for no file without an Extension")
			}
			if rules.MayEndUnseen != nil {
				assert.NotNil(t, e.Calls.InScript, "nothing would show that its runner was called")
			}
			if packages := rules.Packages; packages != nil {
				assert.Empty(t, packages.PrivateNames("noise"))
				assert.Empty(t, packages.Suite("src", nothing))
				assert.True(t, policy.Match(ForPolicy().TestFiles, "src/a"+packages.TestSuffix))
			}
			if rules.IsTestModule != nil {
				assert.False(t, rules.IsTestModule(name, func(string) []string { return []string{"", "noise"} }))
			}
			for _, noise := range []string{"", "noise", "}{", "\x00\xff"} {
				if rules.InlineTests != nil {
					assert.Equal(t, noise, rules.InlineTests(noise).WithTestsOf(source.Inline{}), "all of it is code")
				}
			}
			for _, scripts := range e.Calls.Scripts {
				assert.Contains(t, e.Manifests, scripts.Manifest)
				assert.Contains(t, scripts.Prefixes, "", "the script itself would not be followed")
			}
		})
	}
}

func TestCacheScriptsKeepToTheirFolders(t *testing.T) {
	run := func(home, script string, args ...string) (string, error) {
		command := exec.CommandContext(t.Context(), "sh", append([]string{"-c", script, "errand"}, args...)...)
		command.Dir = home
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CEILING_DIRECTORIES=" + filepath.Dir(home)}
		out, err := command.CombinedOutput()
		return string(out), err
	}
	for _, e := range Ecosystems {
		for dir, filter := range e.CacheFilters {
			require.Contains(t, slices.Concat(e.DownloadCaches, e.BuildCaches), dir)
			home := t.TempDir()
			require.NoError(t, os.CopyFS(home, fstest.MapFS{dir + "/a/b": {}, dir + "/c": {}, "other": {}}))
			out, err := run(home, filter, dir)
			require.NoError(t, err, out)
			for name := range strings.Lines(out) {
				assert.True(t, strings.HasPrefix(strings.TrimSpace(name)+"/", dir+"/"), "the filter of %s printed %q", dir, name)
			}
		}
		for dir, cache := range e.CompilerCaches {
			assert.Contains(t, e.BuildCaches, dir)
			assert.Equal(t, e.Family(), LanguageOf("a"+cache.Extension, "").Family)
			_, err := run(t.TempDir(), cache.SeesAllFiles)
			assert.Error(t, err, "where there is no checkout to look at, nothing is sure")
		}
		assert.Subset(t, slices.Collect(maps.Keys(e.Programs)), e.Launchers)
		for _, shim := range e.Shims {
			assert.Regexp(t, `^[\w*/.-]+$`, shim, "it stands in a shell's case")
			assert.Contains(t, e.Programs, path.Base(shim))
		}
	}
}
