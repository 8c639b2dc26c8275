package recipe

import (
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/errand-bot/errand/jobs/ci"
	"github.com/errand-bot/errand/jobs/ci/actions"
	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/textfile"
	"github.com/errand-bot/errand/sandbox"
)

// The development container is read as a job with this id. Its image and its features are steps that use this prefix
// with a toolchain's name. A workflow can spell neither.
const (
	devContainerID = "development container"
	featurePrefix  = "@"
)

// maxDevContainer also bounds how deep the parser can recurse.
const maxDevContainer = 64 << 10

type devContainerFile struct {
	Image                   string
	Features                map[string]any
	ContainerEnv, RemoteEnv map[string]any
	DockerComposeFile       any
	// Each command is a line for a shell, a list of arguments, or a map of those.
	OnCreateCommand, UpdateContentCommand, PostCreateCommand any
}

// devContainer returns no job if the repository has no such file, or one that cannot be read.
func devContainer(tree fs.FS) []actions.Job {
	for _, name := range []string{".devcontainer/devcontainer.json", ".devcontainer.json"} {
		text := textfile.Decode(ci.Read(tree, name))
		if len(text) > maxDevContainer {
			continue
		}
		var file devContainerFile
		if plain, err := hujson.Standardize([]byte(text)); err == nil && json.Unmarshal(plain, &file) == nil {
			return []actions.Job{file.job(tree, name)}
		}
	}
	return nil
}

func (d devContainerFile) job(tree fs.FS, name string) actions.Job {
	j := actions.Job{File: name, ID: devContainerID}
	env := map[string]string{}
	for _, variables := range []map[string]any{d.ContainerEnv, d.RemoteEnv} {
		for key, value := range variables {
			if text, ok := value.(string); ok && !strings.Contains(text, "${") {
				env[key] = text
			}
		}
	}
	add := func(uses, ref, run string) {
		j.Steps = append(j.Steps, actions.Step{File: name, Uses: uses, Ref: ref, Run: run, Dir: sandbox.Root, Env: maps.Clone(env)})
	}
	if m := languageImage.FindStringSubmatch(path.Base(d.Image)); m != nil {
		add(featurePrefix+m[1], m[2], "")
	}
	for _, feature := range slices.Sorted(maps.Keys(d.Features)) {
		asked, _ := d.Features[feature].(string)
		if options, ok := d.Features[feature].(map[string]any); ok {
			asked, _ = options["version"].(string)
		}
		tool, _, _ := strings.Cut(path.Base(feature), ":")
		add(featurePrefix+tool, asked, "")
	}
	for _, command := range []any{d.OnCreateCommand, d.UpdateContentCommand, d.PostCreateCommand} {
		add("", "", commandLines(command))
	}
	files, isList := d.DockerComposeFile.([]any)
	if !isList {
		files = []any{d.DockerComposeFile}
	}
	for _, file := range files[:min(len(files), 4)] {
		if file, ok := file.(string); ok {
			j.Services = append(j.Services, actions.Composed(tree, path.Join(path.Dir(name), file))...)
		}
	}
	return j
}

// languageImage matches a name such as typescript-node:1-22-bookworm, whose first number is the image's own.
var languageImage = regexp.MustCompile(`^(?:\w+-)?([a-z]+):(?:(?:dev|\d+(?:\.\d+){0,2})-)?(\d+\.\d[\d.]*|\d\d+|[7-9])(?:$|-[a-z])`)

func commandLines(command any) string {
	var parts []string
	switch command := command.(type) {
	case string:
		return command
	case []any:
		for _, word := range command {
			text, _ := word.(string)
			parts = append(parts, text)
		}
		return script.Line(parts)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(command)) {
			parts = append(parts, "("+commandLines(command[key])+"\n)")
		}
	}
	return strings.Join(parts, "\n")
}
