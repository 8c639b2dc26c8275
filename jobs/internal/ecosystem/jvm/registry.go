package jvm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// One preset serves both tools, since they share their repositories.
var registry = &egress.Registry{
	Preset: "maven", Find: findSources, AsksSeveral: true, OpenEnv: proxyOptions,
	TrustStores: map[string]func([]byte) ([]byte, error){trustStore: encodeTrustStore},
}

// findSources reads the tools' files, since starting a JVM would keep the first command waiting for seconds.
func findSources(ctx context.Context, server egress.Environment, found *egress.Sources) error {
	home, notInstalled := mavenHome(ctx, server)
	configured, err := readSettings(server, home)
	if err != nil {
		return err
	}
	inside, err := configured.allow(server, found)
	if err != nil {
		return err
	}
	if found.Files[sandbox.Home+"/.m2/settings.xml"], err = inside.encode(); err != nil {
		return err
	}
	mirror := inside.mirrorOfCentral()
	defaults := gradleDefaults(server)
	if mirror != "" {
		found.Files[sandbox.Home+"/.gradle/init.d/errand-mirror.gradle"] = fmt.Sprintf(gradleMirror, strings.ReplaceAll(mirror, "'", "%27"))
	} else if notInstalled == nil {
		defaults = append(defaults, addressesIn(home, "maven-{model-builder,impl}*.jar", "**/pom-4.*.xml", repositoryURL)...)
	}
	if mirror == "" && len(defaults) == 0 {
		return fmt.Errorf("%w: install Maven or Gradle, or name a mirror of central in ~/.m2/settings.xml",
			cmp.Or(notInstalled, errors.New("the files of mvn name no repository")))
	}
	for _, address := range defaults {
		if _, err := found.Add(address); err != nil {
			return fmt.Errorf("a default repository of Maven or Gradle: %w", err)
		}
	}
	return nil
}

// gradleMirror sends Gradle to the mirror in place of Maven Central.
const gradleMirror = `def central = org.gradle.api.artifacts.ArtifactRepositoryContainer.MAVEN_CENTRAL_URL.replaceAll('/$', '')
def mirror = { repositories ->
    repositories.withType(MavenArtifactRepository).configureEach { repository ->
        if (repository.url.toString().startsWith(central)) {
            repository.url = '%s'
            repository.allowInsecureProtocol = repository.url.scheme == 'http'
        }
    }
}
beforeSettings { settings ->
    [settings.buildscript, settings.pluginManagement, settings.dependencyResolutionManagement].each { mirror(it.repositories) }
}
allprojects { [buildscript.repositories, repositories].each(mirror) }
`

var (
	repositoryURL = regexp.MustCompile(`<url>(https://[^<\s]+)</url>`)
	homeLine      = regexp.MustCompile(`(?m)^Maven home: (.+)$`)
	gradleURL     = regexp.MustCompile(`(https://[\w.-]+)`)
)

// mavenHome starts Maven only where a version manager's shim hides its folder.
func mavenHome(ctx context.Context, server egress.Environment) (string, error) {
	home, err := server.Installation("mvn")
	if err != nil || len(libraries(home, "maven-core*.jar")) > 0 {
		return home, err
	}
	output, err := server.Ask(ctx, "mvn", "--batch-mode", "--version")
	if m := homeLine.FindStringSubmatch(output); m != nil {
		home = strings.TrimSpace(m[1])
	}
	return home, err
}

// gradleDefaults gives the repositories that Gradle knows by name, and the host from which a wrapper downloads it.
func gradleDefaults(server egress.Environment) []string {
	home := server.Get("GRADLE_HOME")
	if home == "" {
		var err error
		if home, err = server.Installation("gradle"); err != nil {
			return nil
		}
	}
	return addressesIn(home, "gradle-{core,dependency-management}-*.jar",
		"**/{ArtifactRepositoryContainer,BaseRepositoryFactory,DistributionLocator}.class", gradleURL)
}
