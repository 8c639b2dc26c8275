//go:build slow

package checks

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox/egress"
)

// None of these projects has a config file. .ci/tools/languages.sh installs what they need.

// results runs the base's test command in full, and then narrowed to its first failing test.
func (p *project) results() (whole, narrowed map[string]proof.Status) {
	p.t.Helper()
	l, box := newRecorder(p.Input), p.open()
	command, found := p.Policy.Command("test")
	require.True(p.t, found)
	run := func() (map[string]proof.Status, []report.Case) {
		o, err := l.observe(p.t.Context(), box, plan{way: proof.OnHead, commit: p.Head}, command)
		require.NoError(p.t, err)
		require.Equal(p.t, proof.Fail, o.Outcome.Status, o.Outcome.Detail)
		require.NotNil(p.t, o.Outcome.Tests)
		assert.False(p.t, o.Outcome.StepFails)
		statuses := map[string]proof.Status{}
		for _, c := range o.Outcome.Tests.Cases {
			statuses[c.Declared] = c.Status
		}
		return statuses, o.Outcome.Tests.Cases
	}
	whole, cases := run()
	failing := slices.IndexFunc(cases, func(c report.Case) bool { return c.Status == proof.Fail })
	require.GreaterOrEqual(p.t, failing, 0)
	assert.Contains(p.t, cases[failing].Output, "10", "it says what went wrong")
	command.Run, _ = known.NarrowReported(command.Run, ecosystem.Selection{cases[failing]})
	narrowed, _ = run()
	return whole, narrowed
}

// expectResults is for a project with one test that passes and one that fails.
func (p *project) expectResults(passes, fails string) {
	p.t.Helper()
	whole, narrowed := p.results()
	assert.Equal(p.t, map[string]proof.Status{passes: proof.Pass, fails: proof.Fail}, whole)
	assert.Equal(p.t, map[string]proof.Status{fails: proof.Fail}, narrowed)
}

func cTest(condition string) string {
	return "#include <assert.h>\nint add(int, int), twice(int);\nint main(void) {\n  assert(" + condition + ");\n}\n"
}

var cProject = files{
	"calc.c":       "int add(int a, int b) { return a + b; }\nint twice(int n) { return n + 2; }\n",
	"tests/adds.c": cTest("add(1, 2) == 3"), "tests/doubles.c": cTest("twice(5) == 10"),
}

func TestCMake(t *testing.T) {
	t.Parallel()
	const tests = "tests/doubles.c"
	p := newProject(t, with(cProject, files{tests: cTest("twice(2) == 4"), "CMakeLists.txt": `cmake_minimum_required(VERSION 3.10)
project(calc C)
option(CALC_BUILD_TESTS "Build the tests" OFF)
add_library(calc calc.c)
if(CALC_BUILD_TESTS)
  enable_testing()
  foreach(name adds doubles)
    add_executable(${name} tests/${name}.c)
    target_link_libraries(${name} calc)
    add_test(${name} ${name})
  endforeach()
endif()
`}))
	p.BaseIsCold = true
	r := p.withTrials().expect(proven, files{"calc.c": p.swap("calc.c", "n + 2", "n * 2"), tests: p.swap(tests, ";\n}", ";\n  assert(twice(5) == 10);\n}")})
	hasToolchain(t, r, "cmake")
	stats, err := p.open().Run(t.Context(), policy.Command{Run: []string{"ccache", "--print-stats"}})
	require.NoError(t, err)
	assert.Regexp(t, `preprocessed_cache_hit\s[1-9]`, string(stats.Log), "the test that did not change is compiled once")
	assert.Equal(t, &proof.MutantCheck{Noticed: 2}, r.Evidence.Mutants)
	assert.Empty(t, r.Evidence.Concerns)
	assert.Contains(t, r.Evidence.Tests[0].Failure, "twice(5) == 10")
	r = p.expect("failed, draft", files{"calc.c": p.swap("calc.c", "n + 2", "undeclared")})
	assert.Contains(t, r.Repair, "undeclared")
}

func TestMeson(t *testing.T) {
	t.Parallel()
	newProject(t, with(cProject, files{"meson.build": `project('calc', 'c')
foreach name : ['adds', 'doubles']
  test(name, executable(name, 'calc.c', 'tests/' + name + '.c'), suite: 'unit')
endforeach
`})).expectResults("adds", "doubles")
}

func TestAutotools(t *testing.T) {
	t.Parallel()
	newProject(t, with(cProject, files{
		"configure.ac": "AC_INIT([calc], [1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
		"Makefile.am": "check_PROGRAMS = adds doubles\nTESTS = $(check_PROGRAMS)\n" +
			"adds_SOURCES = calc.c tests/adds.c\ndoubles_SOURCES = calc.c tests/doubles.c\n",
	})).expectResults("adds", "doubles")
}

const rubyCode = "module Calc\n  def self.add(a, b) = a + b\n  def self.double(n) = n + 2\nend\n"

func TestRSpec(t *testing.T) {
	t.Parallel()
	newProject(t, files{
		"Gemfile": "source 'https://gems.invalid'\ngem 'rspec'\n", "lib/calc.rb": rubyCode, ".rspec": "--fail-fast --order defined\n",
		"spec/calc_spec.rb": "require 'calc'\nRSpec.describe Calc do\n  it('doubles (twice)') { expect(Calc.double(5)).to eq 10 }\n" +
			"  it('adds') { expect(Calc.add(1, 2)).to eq 3 }\nend\n",
	}).expectResults("adds", "doubles (twice)")
}

func TestASpecThatDoesNotLoadHidesNoOther(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"lib/calc.rb": rubyCode, ".rspec": "", "spec/absent_spec.rb": "require 'absent'\n",
		"spec/calc_spec.rb": "require 'calc'\nRSpec.describe(Calc) { it('doubles') { expect(Calc.double(5)).to eq 10 } }\n",
	})
	r := p.expect(proven, files{"lib/calc.rb": p.swap("lib/calc.rb", "n + 2", "n * 2")})
	assert.Equal(t, []string{"test: spec/absent_spec.rb"}, r.Evidence.BaseFailures)
}

func TestNeitherAnAddressNorALoneOldFailureCostsASpecItsProof(t *testing.T) {
	t.Parallel()
	const spec = "spec/calc_spec.rb"
	p := newProject(t, files{
		"lib/calc.rb": rubyCode, ".rspec": "", spec: "require 'calc'\nRSpec.describe(Calc) { it('adds') { expect(Calc.add(1, 2)).to eq 3 } }\n",
		"spec/old_spec.rb": "require 'calc'\nRSpec.describe(Calc) { it('is broken') { expect(Calc.add(1, 2)).to eq 4 } }\n",
		"spec/thing_spec.rb": "class Thing\n  def inspect = format('#<Thing:0x%x>', RSpec.world.example_count)\nend\n" +
			"RSpec.describe(Thing) { it { is_expected.to eq subject } }\n",
	})
	r := p.expect(proven, files{
		"lib/calc.rb": p.swap("lib/calc.rb", "n + 2", "n * 2"),
		spec:          p.files[spec] + "RSpec.describe(Calc) { it('doubles') { expect(Calc.double(5)).to eq 10 } }\n",
	})
	assert.Empty(t, r.Evidence.Concerns)
	assert.Len(t, r.Evidence.BaseFailures, 1)
}

func TestMinitestWithGemsThatCannotBeDownloaded(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"Gemfile": "source 'https://gems.invalid'\ngemspec\ngem 'minitest', '~> 99.0'\ngem 'some-linter'\n" +
			"gem 'examples', git: 'https://git.invalid/examples.git', group: :docs\n",
		"calc.gemspec": "Gem::Specification.new('calc', '1') { |s| s.summary = 'Sums'; s.authors = ['Errand'] }\n", "lib/calc.rb": rubyCode,
		"test/calc_test.rb": "require 'bundler/setup'\nrequire 'minitest/autorun'\nrequire 'calc'\nclass CalcTest < Minitest::Test\n" +
			"  def test_adds = assert_equal(3, Calc.add(1, 2))\n  def test_doubles = assert_equal(10, Calc.double(5))\nend\n",
	})
	p.expectResults("test_adds", "test_doubles")
	assert.Contains(t, p.log.text.String(), "the sandbox's own gems stand in. Missing: some-linter.")
	assert.Contains(t, p.log.text.String(), "Gems from git could not be fetched, and are left out: examples.")
}

func TestPHPUnitThatCannotBeDownloaded(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"composer.json": `{"autoload": {"psr-4": {"App\\": "src/"}}, "require-dev": {"phpunit/phpunit": "^9"},
			"repositories": [{"type": "composer", "url": "https://packages.invalid"}]}`,
		"phpunit.xml": `<phpunit><testsuites><testsuite name="all"><directory>tests</directory>
			<directory>./vendor/acme/suite/test</directory></testsuite></testsuites></phpunit>`,
		"src/Calc.php": "<?php\nnamespace App;\nclass Calc { static function double($n) { return $n + 2; } }\n",
		"tests/CalcTest.php": `<?php
class CalcTest extends PHPUnit\Framework\TestCase {
    function testTwo() { $this->assertSame(4, App\Calc::double(2)); }
    /**
     * @testWith [5, 10]
     */
    function testDoubles($n, $want) { $this->assertSame($want, App\Calc::double($n)); }
}
`})
	p.expectResults("testTwo", "testDoubles")
	assert.Contains(t, p.log.text.String(), "the sandbox's own PHPUnit and libraries stand in")

	p.expect("unverified, draft: the change to composer.json was not tried", files{"composer.json": p.swap("composer.json", "^9", "^10")})
}

// installed gives a path among the tools that .ci/install-tools.sh has put beside the sources.
func installed(t *testing.T, name string) string {
	dir, err := filepath.Abs(filepath.Join("../../../.tools", name))
	require.NoError(t, err)
	require.DirExists(t, dir, "run .ci/install-tools.sh")
	return dir
}

// mavenMirror serves Maven's artifacts over TLS, to a client with a password that only the server has.
func mavenMirror(t *testing.T) egress.Config {
	artifacts := http.FileServer(http.Dir(installed(t, "maven-mirror")))
	mirror := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		artifacts.ServeHTTP(w, r)
	}))
	t.Cleanup(mirror.Close)
	home, roots := t.TempDir(), x509.NewCertPool()
	roots.AddCert(mirror.Certificate())
	require.NoError(t, os.Mkdir(filepath.Join(home, ".m2"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(home, ".m2/settings.xml"), fmt.Appendf(nil, `<settings>
		<servers><server><id>ours</id><username>user</username><password>${env.SECRET}</password></server></servers>
		<mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>%s</url></mirror></mirrors></settings>`, mirror.URL), 0o600))
	return egress.Config{
		Registries: known.Registries, OpenAddresses: []string{mirror.Listener.Addr().String()}, RootCAs: roots,
		Environ: []string{"HOME=" + home, "SECRET=hunter2"},
	}
}

const javaCode, javaTests = "src/main/java/calc/Calc.java", "src/test/java/calc/CalcTest.java"

var javaProject = files{
	javaCode: "package calc;\n\nclass Calc {\n  static int twice(int n) { return n + 2; }\n}\n",
	javaTests: `package calc;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class CalcTest {
  @Test
  void two() { assertEquals(4, Calc.twice(2)); }

  @Test
  void doubles() { assertEquals(10, Calc.twice(5)); }
}
`}

func TestMaven(t *testing.T) {
	t.Parallel()
	pom, err := os.ReadFile("testdata/pom.xml")
	require.NoError(t, err)
	newProjectWith(t, mavenMirror(t), with(javaProject, files{
		"pom.xml": string(pom), "old/surefire-reports/TEST-Stale.xml": `<testsuite><testcase classname="Stale" name="passed"/></testsuite>`,
	})).expectResults("two", "doubles")
}

func TestGradleWithAWrapperThatCannotDownload(t *testing.T) {
	t.Setenv("PATH", installed(t, "gradle/bin")+":"+os.Getenv("PATH"))
	p := newProjectWith(t, mavenMirror(t), with(javaProject, files{
		"gradlew": "exit 1\n", "build.gradle": `plugins { id 'java' }
repositories { mavenCentral() }
dependencies {
    testImplementation 'org.junit.jupiter:junit-jupiter:5.10.2'
    testRuntimeOnly 'org.junit.platform:junit-platform-launcher:1.10.2'
}
test { useJUnitPlatform() }
`}))
	p.expectResults("two", "doubles")
	assert.Contains(t, p.log.text.String(), "the one on the PATH stands in")
}

// dotnetAdapter stands in for a test framework, which only NuGet has. It is its own tests too.
const dotnetAdapter = `using System.Collections.Generic;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

[FileExtension(".dll"), DefaultExecutorUri("executor://calc"), ExtensionUri("executor://calc")]
public class Adapter : ITestDiscoverer, ITestExecutor {
    public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink k) { }
    public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) { }
    public void Cancel() { }
    public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle) {
        var filter = context.GetTestCaseFilter(new[] { "FullyQualifiedName" }, _ => TestCaseProperties.FullyQualifiedName);
        foreach (var source in sources)
        foreach (var name in new[] { "Adds", "Doubles" }) {
            var test = new TestCase("Calc.CalcTests." + name, new System.Uri("executor://calc"), source);
            if (filter == null || filter.MatchTestCase(test, _ => test.FullyQualifiedName))
                handle.RecordResult(new TestResult(test) {
                    Outcome = name == "Adds" ? TestOutcome.Passed : TestOutcome.Failed, ErrorMessage = name == "Adds" ? null : "7 is not 10",
                });
        }
    }
}
`

func TestDotNet(t *testing.T) {
	t.Setenv("PATH", installed(t, "dotnet/lib/dotnet")+":"+os.Getenv("PATH"))
	newProject(t, files{
		"Adapter.cs": dotnetAdapter, "nuget.config": "<configuration><packageSources><clear/></packageSources></configuration>\n",
		"Calc.Tests.csproj": `<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFramework>net8.0</TargetFramework>
    <AssemblyName>Calc.TestAdapter</AssemblyName>
    <IsTestProject>true</IsTestProject>
    <GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles>
    <UseSharedCompilation>false</UseSharedCompilation>
  </PropertyGroup>
  <ItemGroup>
    <Reference Include="$(MSBuildExtensionsPath)/Microsoft.VisualStudio.TestPlatform.ObjectModel.dll" />
    <Reference Include="$(MSBuildExtensionsPath)/testhost.dll" />
  </ItemGroup>
</Project>
`}).expectResults("Adds", "Doubles")
}
