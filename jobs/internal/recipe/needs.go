package recipe

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/actions"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/version"
)

// addNeeds adds a job's toolchains and services. The first word on each counts.
func (f *finder) addNeeds(r *policy.Recipe, j *job) {
	if !j.isStandIn() {
		r.Toolchains = addToolchains(r.Toolchains, f.anyOfLegs(j))
	}
	for _, s := range j.Services {
		service, isStock := stockService(s)
		if isStock && !slices.ContainsFunc(r.Services, func(other policy.Service) bool {
			return other.Name == service.Name || other.Port == service.Port && (other.Use == service.Use || other.Port != 0)
		}) {
			r.Services = append(r.Services, service)
		}
	}
}

// unpinned returns the versions that the stand-ins ask for, of the projects' own toolchains that no file pins. A
// container for development also has tools that no test needs.
func (f *finder) unpinned() (wanted []policy.Toolchain) {
	for _, j := range f.standIns() {
		for _, asked := range f.toolchains(j) {
			t := f.toolchain(asked.Name)
			i := slices.IndexFunc(f.projects, func(p *project) bool { return slices.Contains(p.Ecosystem.Toolchains, t) })
			if i < 0 {
				continue
			}
			if pins, err := ecosystem.CompleteToolchains([]*ecosystem.Toolchain{t}, f.tree, []string{f.projects[i].Folder.Dir()}, nil); err == nil && pins == nil {
				wanted = append(wanted, asked)
			}
		}
	}
	return wanted
}

func addToolchains(wanted, more []policy.Toolchain) []policy.Toolchain {
	for _, t := range more {
		if !slices.ContainsFunc(wanted, func(other policy.Toolchain) bool { return other.Name == t.Name }) {
			wanted = append(wanted, t)
		}
	}
	return wanted
}

// anyOfLegs widens each version to those of the job's other legs that do just the same. One that the sandbox has then
// need not be fetched, and one that cannot be had is no loss.
func (f *finder) anyOfLegs(j *job) []policy.Toolchain {
	wanted := f.toolchains(j)
	for _, other := range f.jobs {
		if other.File != j.File || other.ID != j.ID || other.Unusual || !slices.EqualFunc(j.steps, other.steps, sameStep) {
			continue
		}
		for _, t := range f.toolchains(other) {
			i := slices.IndexFunc(wanted, func(w policy.Toolchain) bool { return w.Name == t.Name })
			if i < 0 || slices.Contains(strings.Split(wanted[i].Version, " || "), t.Version) {
				continue
			}
			if either := wanted[i].Version + " || " + t.Version; isRange(either) {
				wanted[i].Version = either
			}
		}
	}
	return wanted
}

func sameStep(a, b step) bool { return a.From == b.From && slices.Equal(a.Run, b.Run) }

func isRange(text string) bool {
	_, err := version.ParseRange(text)
	return err == nil
}

// toolchains returns the versions that a job asks for. Where it leaves one open, the repository's pins say.
func (f *finder) toolchains(j *job) (wanted []policy.Toolchain) {
	// A later step sets a toolchain up over an earlier one, but those after the tests have no bearing on them.
	steps := j.Steps
	if i := slices.IndexFunc(j.steps, func(s step) bool { return s.Purpose == ecosystem.Test }); i >= 0 && !j.isStandIn() {
		steps = steps[:1+slices.IndexFunc(steps, func(s actions.Step) bool { return placeOf(s.File, s.Line) == j.steps[i].From })]
	}
	for _, s := range slices.Backward(steps) {
		name, asked := f.asks(s)
		t := f.toolchain(name)
		if t == nil {
			continue
		}
		// Of several lines, the last is the default.
		asked = strings.TrimSpace(asked[1+strings.LastIndex(asked, "\n"):])
		if t.Spell != nil {
			asked = t.Spell(asked)
		}
		if allowed, err := version.ParseRange(asked); asked != "" && (err == nil && !allowed.IsOpen() || channel.MatchString(asked)) {
			wanted = addToolchains(wanted, []policy.Toolchain{{Name: t.Name, Version: asked, From: placeOf(s.File, s.Line)}})
		}
	}
	slices.Reverse(wanted)
	return wanted
}

func placeOf(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

var (
	// channel is asked for although it is no range, so that the proof tells of a substitute.
	channel     = regexp.MustCompile(`^(?:nightly|beta)[\d-]*$`)
	versionLine = regexp.MustCompile(`^v?\d+\.\d[\d.]*$`)
)

// asks returns the toolchain that a step sets up, and its version as it is written.
func (f *finder) asks(s actions.Step) (name, asked string) {
	if name, isFeature := strings.CutPrefix(s.Uses, featurePrefix); isFeature {
		return name, s.Ref
	}
	action := f.action(s.Uses)
	asked = s.With[action.Version]
	if file := s.With[action.Version+"-file"]; asked == "" && file != "" {
		// A file with more in it than a version is a manifest, whose pin is read anyway.
		if words := strings.Fields(f.read(path.Clean(file))); len(words) == 1 {
			asked = words[0]
		}
	}
	if action.RefIsVersion && (versionLine.MatchString(s.Ref) || channel.MatchString(s.Ref)) {
		asked = cmp.Or(asked, s.Ref)
	}
	return action.Toolchain, asked
}

func (f *finder) toolchain(name string) *ecosystem.Toolchain {
	for _, e := range f.ecosystems {
		if i := slices.IndexFunc(e.Toolchains, func(t *ecosystem.Toolchain) bool { return t.IsCalled(name) }); i >= 0 {
			return e.Toolchains[i]
		}
	}
	return nil
}

// stock describes a service's images. One that only resembles it has version numbers of its own.
type stock struct {
	use        policy.StockService
	port       int
	own, alike []string
}

var stocks = []stock{
	{policy.Postgres, 5432, []string{"postgres", "postgresql"}, []string{"postgis", "pgvector", "timescaledb"}},
	{policy.MySQL, 3306, []string{"mysql", "mysql-server"}, []string{"mariadb", "percona"}},
	{policy.Redis, 6379, []string{"redis"}, []string{"valkey", "redis-stack", "redis-stack-server"}},
}

var (
	tagVersion  = regexp.MustCompile(`^\d+(?:\.\d+)?`)
	serviceName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,40}$`)
)

func stockService(s actions.Service) (policy.Service, bool) {
	image, _, _ := strings.Cut(s.Image, "@")
	name, tag, _ := strings.Cut(path.Base(image), ":")
	i := slices.IndexFunc(stocks, func(k stock) bool { return slices.Contains(k.own, name) || slices.Contains(k.alike, name) })
	if i < 0 {
		return policy.Service{}, false
	}
	service := policy.Service{Name: string(stocks[i].use), Use: stocks[i].use, From: placeOf(s.File, s.Line)}
	if serviceName.MatchString(s.Name) {
		service.Name = s.Name
	}
	if slices.Contains(stocks[i].own, name) {
		service.Version = tagVersion.FindString(tag)
	}
	if s.Port != stocks[i].port && s.Port >= 1024 && s.Port < 1<<16 {
		service.Port = s.Port
	}
	maps.DeleteFunc(s.Env, func(name, value string) bool {
		return !variableName.MatchString(name) || ofTheMachine.MatchString(name) || !isPlain(value)
	})
	if len(s.Env) > 0 {
		service.Env = s.Env
	}
	return service, true
}
