package policy

import "io/fs"

// Starter returns a first file for a repository: the set-up and commands that are detected in its tree, whatever
// file it has now. All else is left out, so that it follows the operator's settings. If nothing is detected, the
// file holds only comments.
func Starter(tree fs.FS, ceiling Ceiling, ecosystems Ecosystems) (content []byte, commands int, err error) {
	var p Policy
	if err := ecosystems.detect(&p, tree, ceiling); err != nil {
		return nil, 0, err
	}
	w := printer{brief: true}
	w.line(0, "# How Errand sets this repository up and checks a change. It reads this file from the default branch.")
	w.line(0, "# `errand config check` on this file prints every setting, defaults included.")
	w.toolchains(p.Toolchains)
	w.setup(nilIfEmpty(p.Setup))
	if len(p.Services) > 0 {
		w.line(0, "services:")
	}
	for _, s := range p.Services {
		w.service(s)
	}
	if len(p.Commands) == 0 {
		w.line(0, "# No tests were detected. Name them like this:\n# commands:\n#   test: make test")
	} else {
		w.line(0, "commands:")
	}
	for _, c := range p.Commands {
		w.command(c)
	}
	return []byte(w.String()), len(p.Commands), nil
}
