package jvm

import (
	"archive/zip"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox/egress"
)

// install makes a tool with one archive of one file, and returns the folder of its program.
func install(t *testing.T, program, jar, entry, content string) string {
	home := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(home, "lib"), 0o755))
	require.NoError(t, os.MkdirAll(filepath.Join(home, "bin"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(home, "bin", program), []byte("#!/bin/sh\n"), 0o755))
	file, err := os.Create(filepath.Join(home, "lib", jar))
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	w, err := archive.Create(entry)
	require.NoError(t, err)
	_, err = io.WriteString(w, content)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
	return filepath.Join(home, "bin")
}

func TestTheHostsComeFromTheToolsOwnFiles(t *testing.T) {
	maven := install(t, "mvn", "maven-model-builder-3.jar", "org/pom-4.0.0.xml", "<!-- https://licence.test --><url>https://central.test/maven2</url>")
	require.NoError(t, os.WriteFile(filepath.Join(maven, "../lib/maven-core-3.jar"), nil, 0o644))
	gradle := install(t, "gradle", "gradle-core-9.jar", "org/DistributionLocator.class", "\x01\x00\x15https://releases.test\x01\x00")
	proxy, err := egress.New(egress.Config{
		Registries: []egress.Registry{*registry}, Environ: []string{"HOME=" + t.TempDir(), "PATH=" + maven},
	})
	require.NoError(t, err)
	hosts, err := proxy.PresetHosts(t.Context(), "maven")
	require.NoError(t, err)
	assert.Equal(t, []string{"central.test"}, hosts)

	proxy.AddPrograms(gradle)
	hosts, err = proxy.PresetHosts(t.Context(), "maven")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"central.test", "releases.test"}, hosts)
}

func TestMavenIsNarrowedByClassAndMethod(t *testing.T) {
	call := []string{"./mvnw", "verify"}
	narrowed, ok := narrowMaven(call, "", ecosystem.Selection{
		{Suite: "a.B$C", Declared: "y"}, {Suite: "a.A", Declared: "x", Variant: "[1]"}, {Suite: "a.A", Declared: "x"}, {Suite: "a.A", Declared: "w"},
	})
	assert.True(t, ok)
	assert.Equal(t, "-Dtest=a.A#w*+x*,a.B$C#y*", narrowed[2])

	_, ok = narrowMaven(call, "", ecosystem.Selection{{Suite: "a.A", Declared: "adds, !then"}})
	assert.False(t, ok)
}

const mavenLog = `[ERROR] Failed to execute goal org.apache.maven.plugins:maven-surefire-plugin:3:test (default-test) on project one: There are test failures.
[ERROR] Failed to execute goal org.apache.maven.plugins:maven-compiler-plugin:3:testCompile (default-testCompile) on project two: Compilation failure
[ERROR] ATest.java:[3,1] cannot find symbol
[ERROR] -> [Help 1]
[ERROR] Failed to execute goal on project three: Could not resolve dependencies -> [Help 2]
[ERROR] To see the full stack trace
`

func TestTheModulesThatDidNotBuildAreNamed(t *testing.T) {
	modules := unbuiltModules([]byte(mavenLog))
	require.Len(t, modules, 2)
	assert.Equal(t, "two", modules[0].Name)
	assert.True(t, modules[0].Anywhere)
	assert.Contains(t, modules[0].Output, "cannot find symbol")
	assert.Equal(t, report.Broken{
		Name: "three", Status: proof.NoBuild, Output: "Failed to execute goal on project three: Could not resolve dependencies -> [Help 2]\n",
	}, modules[1])
}

func FuzzUnbuiltModules(f *testing.F) {
	f.Add(mavenLog)
	f.Fuzz(func(t *testing.T, log string) {
		for _, module := range unbuiltModules([]byte(log)) {
			require.Contains(t, log, module.Name[:1])
			require.LessOrEqual(t, len(module.Output), report.MaxOutput+1)
		}
	})
}

func TestWhatAPomPins(t *testing.T) {
	for pom, want := range map[string]string{
		"<project/>": "",
		"<requireMavenVersion>\n<version>[3.6.3,)</version></requireMavenVersion>": "^3.6.3",
		"<parent><artifactId>ours</artifactId></parent>":                           "^3.9",
	} {
		f := ecosystem.Root(fstest.MapFS{
			"pom.xml": {Data: []byte(pom)}, "gradle/wrapper/gradle-wrapper.properties": {Data: []byte("distributionUrl=gradle-8.5-bin.zip")},
		})
		pinned, _ := leastMaven(f)
		assert.Equal(t, want, pinned, pom)
		pinned, _ = wrappedGradle(f)
		assert.Empty(t, pinned, "Maven builds it")
	}
}
