package ci

import (
	"path"
	"slices"
	"strings"
)

// These are where systems other than GitHub Actions look by default, in lower case.
var (
	// systemEntries are files and folders at the repository's root.
	systemEntries = []string{
		".buildkite", ".builds", ".circleci", ".codefresh", ".evergreen", ".forgejo", ".gitea", ".gitlab", ".harness",
		".jenkins", ".lighthouse", ".pipelines", ".prow", ".semaphore", ".teamcity", ".tekton", ".woodpecker", ".zuul.d",
		".azure-pipelines", ".azuredevops", "bamboo-specs", "zuul.d", ".cirrus.star", ".drone.jsonnet", ".drone.star",
	}
	// systemSettings begin the names of YAML or JSON files at the root, with or without a dot before them.
	systemSettings = []string{
		"amplify", "appveyor", "azure-pipelines", "bitbucket-pipelines", "bitrise", "buddy", "buildkite", "buildspec",
		"cirrus", "cloudbuild", "codefresh", "codemagic", "codeship-services", "codeship-steps", "drone", "gitlab-ci", "prow",
		"screwdriver", "taskcluster", "travis", "vela", "vsts-ci", "woodpecker", "zuul",
	}
	// namedAnywhere are usual in a subproject's folder too.
	namedAnywhere = []string{"azure-pipelines", "buildspec", "cloudbuild", "gitlab-ci"}
)

// IsOtherSystem reports whether the file or folder at a path from the repository's root configures a CI system other
// than GitHub Actions.
func IsOtherSystem(name string) bool {
	name = strings.ToLower(name)
	top, _, nested := strings.Cut(name, "/")
	base := path.Base(name)
	switch {
	case slices.Contains(systemEntries, top), isJenkinsfile(base):
		return true
	case nested:
		return isSettingsOf(namedAnywhere, base)
	}
	return isSettingsOf(systemSettings, base)
}

// isJenkinsfile takes Jenkinsfile.release, and spares the sources and documents that are named after the format.
func isJenkinsfile(base string) bool {
	sources := []string{".go", ".java", ".js", ".md", ".py", ".rb", ".rs", ".ts"}
	return base == "jenkinsfile" || strings.HasSuffix(base, ".jenkinsfile") ||
		(strings.HasPrefix(base, "jenkinsfile") && !slices.Contains(sources, path.Ext(base)))
}

// isSettingsOf also takes a variant, such as azure-pipelines-release.yml or cloudbuild.staging.yaml.
func isSettingsOf(systems []string, base string) bool {
	if !slices.Contains([]string{".yml", ".yaml", ".json"}, path.Ext(base)) {
		return false
	}
	return slices.ContainsFunc(systems, func(system string) bool {
		rest, found := strings.CutPrefix(strings.TrimPrefix(base, "."), system)
		return found && strings.IndexAny(rest, ".-_") == 0
	})
}

// Governs reports whether a file outside .github/ decides what CI runs or who must review, as those inside do.
func Governs(name string) bool {
	return strings.EqualFold(path.Base(name), "CODEOWNERS") || IsOtherSystem(name)
}
