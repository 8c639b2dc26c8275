// Package skill reads procedures in the Agent Skills format: a folder with a SKILL.md, which has a name and a
// description in YAML and then instructions in Markdown.
//
// Errand has a skill for each kind of job, and a repository may bring its own. Those are read from the tree that the
// caller passes, which is that of the pinned commit, so the agent cannot rewrite its own instructions. A skill that is
// malformed or too large is left out and reported, and never fails the others.
package skill

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/textfile"
	"github.com/errand-bot/errand/jobs/yamlfile"
	"github.com/errand-bot/errand/templates"
)

const (
	maxSkills      = 100
	maxFileBytes   = 64 << 10
	maxFrontBytes  = 8 << 10
	maxName        = 64
	maxDescription = 1024
)

// folders are where a repository keeps skills. Of two with one name, the first is used.
var folders = []string{".github/skills", ".agents/skills", ".claude/skills"}

var (
	validName   = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{Nd}]+(-[\p{Ll}\p{Lo}\p{Nd}]+)*$`)
	frontMatter = regexp.MustCompile(`(?s)\A---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\z)(.*)`)
)

// Skill is one procedure.
type Skill struct {
	Name, Description, Instructions string
	// Folder is its place in the tree that it was read from.
	Folder string

	tree fs.FS
}

// Builtin returns Errand's own skills, one for each kind of job.
func Builtin() ([]Skill, error) {
	skills, problems := read(templates.Skills, ".")
	if len(problems) > 0 {
		return nil, fmt.Errorf("read the built-in skills: %s", problems[0])
	}
	return skills, nil
}

// Load returns a repository's skills, and says what is wrong with each that it had to leave out.
func Load(tree fs.FS) (skills []Skill, problems []string) { return read(tree, folders...) }

func read(tree fs.FS, roots ...string) (skills []Skill, problems []string) {
	for _, root := range roots {
		entries, _ := fs.ReadDir(tree, root) // most repositories have none
		for _, entry := range entries {
			folder := path.Join(root, entry.Name())
			if slices.ContainsFunc(skills, func(s Skill) bool { return s.Name == entry.Name() }) {
				continue
			}
			skill, err := parse(tree, folder)
			switch {
			case errors.Is(err, fs.ErrNotExist):
				if _, err := fs.Stat(tree, folder+"/skill.md"); err == nil {
					problems = append(problems, folder+"/skill.md: rename it to SKILL.md")
				}
			case len(skills)+len(problems) >= maxSkills:
				return skills, append(problems, fmt.Sprintf("%s: only the first %d skills are read; remove some", folder, maxSkills))
			case err != nil:
				problems = append(problems, fmt.Sprintf("%s/SKILL.md: %v", folder, err))
			default:
				skills = append(skills, skill)
			}
		}
	}
	return skills, problems
}

func parse(tree fs.FS, folder string) (Skill, error) {
	skill := Skill{Folder: folder, tree: tree}
	text, err := skill.File("SKILL.md")
	if err != nil {
		return skill, err
	}
	parts := frontMatter.FindStringSubmatch(text)
	if parts == nil || len(parts[1]) > maxFrontBytes {
		return skill, errors.New("it must begin with name and description, in at most 8 KiB of YAML between two lines of ---")
	}
	// The empty line stands for that of ---, so that an error names the line of the file.
	front, mistake := yamlfile.Parse([]byte("\n" + parts[1]))
	if mistake != nil {
		return skill, fmt.Errorf("its YAML cannot be read (%w); a description with a colon needs quotes", mistake)
	}
	for _, entry := range front.Entries {
		switch {
		case entry.Value.Kind != yamlfile.Text:
		case entry.Key == "name":
			skill.Name = entry.Value.Text
		case entry.Key == "description":
			skill.Description = strings.Join(strings.Fields(entry.Value.Text), " ")
		}
	}
	skill.Instructions = strings.TrimSpace(parts[2])
	switch {
	case skill.Name != path.Base(folder):
		return skill, errors.New("its name must be that of its folder")
	case !validName.MatchString(skill.Name) || utf8.RuneCountInString(skill.Name) > maxName:
		return skill, fmt.Errorf("its name must have at most %d small letters, digits and single hyphens", maxName)
	case skill.Description == "" || utf8.RuneCountInString(skill.Description) > maxDescription:
		return skill, fmt.Errorf("it needs a description of at most %d characters", maxDescription)
	case skill.Instructions == "":
		return skill, errors.New("it has no instructions below its YAML")
	}
	return skill, nil
}

// File returns a text file of the skill's folder, as it is in the tree that the skill came from.
func (s Skill) File(name string) (string, error) {
	name = path.Clean(name)
	if !fs.ValidPath(name) {
		return "", fs.ErrNotExist
	}
	name = path.Join(s.Folder, name)
	info, err := fs.Stat(s.tree, name)
	if err != nil || info.IsDir() {
		return "", fs.ErrNotExist
	} else if info.Size() > maxFileBytes {
		return "", fmt.Errorf("it is larger than %d KiB; split it into several files", maxFileBytes>>10)
	}
	content, err := fs.ReadFile(s.tree, name)
	if err != nil {
		return "", err
	}
	return textfile.Read(content)
}
