package c

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

// The compiler is the sandbox's own, since only that one fits its libraries.
var toolchains = []*ecosystem.Toolchain{
	// Version 4 refuses the many projects that still name a minimum below 3.5.
	{Name: "cmake", Programs: []string{"cmake", "ctest"}, Packages: []string{"cmake"}, Usual: "3", Pin: leastCMake},
	{Name: "ninja", Programs: []string{"ninja"}, Packages: []string{"ninja"}},
	{Name: "meson", Programs: []string{"meson"}, Needs: []string{"ninja"}, Packages: []string{"meson"}},
}

var minimumVersion = regexp.MustCompile(`(?im)^\s*cmake_minimum_required\s*\(\s*VERSION\s+(\d+\.\d+)`)

func leastCMake(f ecosystem.Folder) (pinned, file string) {
	if m := minimumVersion.FindStringSubmatch(f.Read("CMakeLists.txt")); m != nil {
		return ">=" + m[1], "CMakeLists.txt"
	}
	return "", ""
}
