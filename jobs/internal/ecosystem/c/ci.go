package c

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var workflows = ecosystem.CI{
	Read: readCall, Adopt: adopt,
	BuildFiles: []string{"CMakeLists.txt", "meson.build", "configure.ac", "Makefile"},
	Variables:  regexp.MustCompile(`^(?:(?:C|CXX|CPP|LD|MAKE)FLAGS|(?:CMAKE|CTEST|VCPKG|CONAN)_\w+|PKG_CONFIG_\w+|AR|LD)$`),
}

// readCall takes the configuring of a build for its install.
func readCall(_ ecosystem.Folder, c script.Call) ecosystem.Reading {
	program, args := path.Base(c.Args[0]), c.Args[1:]
	namesTests := slices.Contains(args, "test") || slices.Contains(args, "check")
	switch {
	case program == "ctest", namesTests && (program == "meson" || program == "ninja" || program == "cmake" && slices.Contains(args, "--build")):
		return ecosystem.Reading{Purpose: ecosystem.Test}
	case program == "cmake" || program == "meson":
		return ecosystem.Reading{Purpose: ecosystem.Install, Name: program, Run: args}
	}
	return ecosystem.Reading{}
}

var (
	definition = regexp.MustCompile(`^-D(\w[\w-]*)(?::BOOL)?=(\w+)$`)
	switchOff  = regexp.MustCompile(`(?i)^(?:off|false|no|0|disabled)$`)
	switchOn   = regexp.MustCompile(`(?i)^(?:on|true|yes|1|enabled)$`)
	standard   = regexp.MustCompile(`^-DCMAKE_C(?:XX)?_STANDARD=(?:99|11|14|17|20)$`)
)

// adopt takes the options that turn tests on or something else off. Any other may need a library that CI installs as root.
func adopt(_ ecosystem.Folder, p *ecosystem.Project, installs, _ []ecosystem.Step) {
	for i := range p.Prepare {
		configure := &p.Prepare[i]
		for _, s := range installs {
			for _, arg := range s.Run {
				m := definition.FindStringSubmatch(arg)
				if m == nil || s.Name != configure.Run[0] || slices.ContainsFunc(configure.Run, func(own string) bool { return strings.HasPrefix(own, "-D"+m[1]+"=") }) {
					continue
				}
				forTests := isTestSwitch(m[1])
				if standard.MatchString(arg) || forTests && switchOn.MatchString(m[2]) || !forTests && switchOff.MatchString(m[2]) {
					configure.Run = append(configure.Run, arg)
					configure.From = s.From
				}
			}
		}
	}
}
