package dotnet

import (
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

func detect(f ecosystem.Folder) *ecosystem.Project {
	target := buildFile(f)
	if target == "" {
		return nil
	}
	return &ecosystem.Project{
		Download: []policy.Command{{Run: []string{"dotnet", "restore", target}}},
		Test:     &policy.Command{Run: []string{"dotnet", "test", target, "--no-restore"}},
		Litter:   []string{"obj/", "**/bin/Debug/", "**/bin/Release/"},
		Incidental: !strings.Contains(strings.ToLower(target), "test") && !slices.ContainsFunc([]string{"cs", "fs", "vb"}, func(language string) bool {
			return f.Holds("**/*{Test,test,Spec}*." + language + "proj")
		}),
	}
}

// buildFile names what to build, since dotnet refuses to choose among several. Of solutions, the one with the shortest
// name tends to be the whole.
func buildFile(f ecosystem.Folder) string {
	for _, extensions := range [][]string{{".sln", ".slnx"}, {".csproj", ".fsproj", ".vbproj"}} {
		names := slices.DeleteFunc(f.Files(), func(name string) bool {
			return !slices.Contains(extensions, path.Ext(name)) || strings.HasPrefix(name, "-")
		})
		if len(names) > 0 {
			return slices.MinFunc(names, func(a, b string) int { return len(a) - len(b) })
		}
	}
	return ""
}
