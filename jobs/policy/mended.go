package policy

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// Mending says what became of a detected recipe that failed on the base. It is zero for any other.
type Mending struct {
	By Mender `json:"by"`
	// Failure says how the detected recipe failed. Detail says why nothing mended it.
	Failure string `json:"failure"`
	Detail  string `json:"detail,omitempty"`
	// Earlier is set if it was another job that had the recipe repaired.
	Earlier bool `json:"earlier,omitempty"`
}

// Mender is what gave a policy its recipe.
type Mender string

// The menders. After ByNothing the recipe is still the one that fails.
const (
	ByManifests Mender = "manifests"
	ByNoScripts Mender = "no-scripts"
	ByModel     Mender = "model"
	ByNothing   Mender = "nothing"
)

// fromModel is the origin of what a model wrote.
const fromModel = "a model's repair"

// SetupIsDetected reports whether the repository's file says nothing of set-up and services.
func (p *Policy) SetupIsDetected() bool {
	return p.File == "" || len(p.Setup) > 0 && p.Setup[0].Detected &&
		!slices.ContainsFunc(p.Services, func(s Service) bool { return s.From == "" || s.From == p.File })
}

// RecipeDigest changes with what the recipe runs, and not with the lines on which that was found.
func (p *Policy) RecipeDigest() string {
	var parts []any
	for _, c := range slices.Concat(p.Setup, p.Commands) {
		parts = append(parts, c.Name, c.Run, c.Use, c.Dir, c.Env)
	}
	for _, s := range p.Services {
		parts = append(parts, s.Call(), s.Port, s.Env)
	}
	for _, t := range p.Toolchains {
		parts = append(parts, t.Name, t.Version)
	}
	text, _ := json.Marshal(parts) // they are all plain data
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// Bare returns the policy with nothing that must work before a sandbox can start. The steps of set-up are among its
// commands, so that the sandbox still gets their toolchains.
func (p *Policy) Bare() *Policy {
	bare := *p
	bare.Setup = nil
	bare.Services = nil
	bare.Commands = slices.Concat(p.Commands, p.Setup)
	for i := range bare.Commands {
		bare.Commands[i].Required = false
	}
	return &bare
}

// Repaired returns the policy with a model's proposal in it, which is written as a repository's file is. Set-up and
// services are replaced whole. A command keeps its name, its folder and its part in the verdict, and none comes or goes.
func (p *Policy) Repaired(proposal string, ceiling Ceiling, ecosystems Ecosystems) (*Policy, error) {
	ceiling.Secrets = nil // they were granted to what maintainers wrote
	proposed, err := Parse(fromModel, []byte(proposal), ceiling, ecosystems)
	if err != nil {
		return nil, err
	}
	root, _ := yamlfile.Parse([]byte(proposal)) // Parse has refused any mistake
	repaired := *p
	for _, entry := range root.Entries {
		switch entry.Key {
		case "setup":
			repaired.Setup = nilIfEmpty(proposed.Setup)
			for i := range repaired.Setup {
				repaired.Setup[i].Detected = true
				repaired.Setup[i].From = fromModel
			}
		case "services":
			repaired.Services = proposed.Services
			for i := range repaired.Services {
				repaired.Services[i].From = fromModel
			}
		case "toolchains":
			repaired.Toolchains = withToolchains(p.Toolchains, proposed.Toolchains, p.File)
		case "commands", "test":
			if repaired.Commands, err = withCommands(p.Commands, proposed.Commands); err != nil {
				return nil, err
			}
		default:
			return nil, fmt.Errorf("%s is no part of a recipe: give only toolchains, setup, services and commands", entry.Key)
		}
	}
	return &repaired, nil
}

// withToolchains takes the proposed versions, but none over one that the repository's own file names.
func withToolchains(all, proposed []Toolchain, file string) []Toolchain {
	all = slices.Clone(all)
	for _, one := range proposed {
		switch i := slices.IndexFunc(all, func(t Toolchain) bool { return t.Name == one.Name }); {
		case i < 0:
			all = append(all, one)
		case all[i].Version != one.Version && (file == "" || all[i].From != file):
			all[i] = one
		}
	}
	return all
}

func withCommands(all, proposed []Command) ([]Command, error) {
	all = slices.Clone(all)
	for _, one := range proposed {
		i := slices.IndexFunc(all, func(c Command) bool { return c.Name == one.Name })
		switch {
		case i < 0:
			return nil, fmt.Errorf("there is no command %s: a repair adds none, so put what it does under setup", one.Name)
		case all[i].RunsAs(one) && all[i].Egress.String() == one.Egress.String():
			continue
		case !all[i].Detected:
			return nil, errors.New("the commands are the repository's own: leave them out")
		case len(one.Run) == 0 || one.Dir != all[i].Dir:
			return nil, fmt.Errorf("the command %s must have a run, and keep its dir", one.Name)
		}
		c := &all[i]
		c.Run = one.Run
		c.Env = one.Env
		c.Egress = one.Egress
		c.Report = one.Report
		c.ReportFile = one.ReportFile
		c.From = fromModel
	}
	return all, nil
}

// RunsAs reports whether two commands start the same process, and read its results in the same way.
func (c Command) RunsAs(other Command) bool {
	return slices.Equal(c.Run, other.Run) && c.Use == other.Use && c.Dir == other.Dir && fmt.Sprint(c.Env) == fmt.Sprint(other.Env) &&
		c.Report == other.Report && c.ReportFile == other.ReportFile
}

// RecipeFile spells the recipe as a repository's file. It leaves out commands that the repository's own file has.
func (p *Policy) RecipeFile() string {
	w := printer{brief: true}
	w.toolchains(p.Toolchains)
	w.setup(append([]Command{}, p.Setup...))
	if len(p.Services) > 0 {
		w.line(0, "services:")
	}
	for _, s := range p.Services {
		w.service(s)
	}
	if len(p.Commands) > 0 && p.Commands[0].Detected {
		w.line(0, "commands:")
		for _, c := range p.Commands {
			w.command(c)
		}
	}
	return w.String()
}

// Sentence says what a reviewer should know of a mending.
func (m Mending) Sentence() string {
	switch m.By {
	case ByManifests:
		return "The recipe that was read from the CI workflow fails on the base (" + m.Failure + "), so the manifests' was used. It may run less than CI does."
	case ByNoScripts:
		return "The detected set-up fails on the base (" + m.Failure + "), so packages were installed without their scripts. What those build or download is missing."
	case ByModel:
		return "The detected recipe fails on the base (" + m.Failure + "), so a model that had not seen the request repaired it. " +
			"It passed a clean replay, and no person has read it."
	case ByNothing:
		return "The detected recipe was not repaired, so give one under setup in " + fileName + ". The agent worked without it, as " +
			m.Detail + ". On the base, " + m.Failure + "."
	}
	return ""
}
