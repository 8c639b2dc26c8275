package actions

import (
	"io/fs"
	"strings"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// Composed returns the services of a Compose file, each on its image's own port, as a container beside them has it.
func Composed(tree fs.FS, file string) (services []Service) {
	r := reader{tree: tree, files: map[string]*yamlfile.Value{}, bytesLeft: maxBytes}
	for _, e := range entriesOf(get(r.file(file), "services")) {
		service := Service{File: file, Line: e.Line, Name: e.Key, Image: textOf(e.Value, "image"), Env: map[string]string{}}
		set := func(name, value string) {
			if !strings.Contains(value, "$") {
				service.Env[name] = value
			}
		}
		for _, variable := range entriesOf(get(e.Value, "environment")) {
			set(variable.Key, textOf(variable.Value))
		}
		for _, line := range itemsOf(get(e.Value, "environment")) {
			if name, value, isSet := strings.Cut(line.Text, "="); isSet {
				set(name, value)
			}
		}
		services = append(services, service)
	}
	return services
}
