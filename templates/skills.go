package templates

import "io/fs"

// Skills has a folder with a SKILL.md for each kind of job, as a repository's own skills do.
var Skills, _ = fs.Sub(files, "skills") // fails only for an invalid path
