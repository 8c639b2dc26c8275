package config

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

// What a profile can let the agent do.
const (
	CapabilityShell    = "shell"
	CapabilityBrowser  = "browser"
	CapabilityDatabase = "database"
	CapabilityMemory   = "memory"
)

var (
	engines      = []string{settings.EngineBuiltin, settings.EngineClaude, settings.EngineCodex, settings.EngineCopilot, settings.EngineACP}
	capabilities = []string{CapabilityShell, CapabilityBrowser, CapabilityDatabase, CapabilityMemory}
	// plainName can be typed in a label, a comment and a shell as it is.
	plainName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)
)

// Profile is one way to run the agent. What the file leaves out comes from the top-level settings.
type Profile struct {
	// Repositories may use the profile: "owner/name" or "owner/*". With none listed, all may.
	Repositories []string `yaml:"repositories,omitempty"`

	Engine  string  `yaml:"engine"`
	Program Program `yaml:"program,omitempty"`
	Model   Model   `yaml:"model"`
	// Instructions are given to the agent ahead of the repository's own.
	Instructions Text     `yaml:"instructions,omitempty"`
	Capabilities []string `yaml:"capabilities"`

	Reviewer Reviewer `yaml:"reviewer"`

	// Egress is nil when the repository's file decides what the agent reaches.
	Egress *ProfileEgress `yaml:"egress,omitempty"`
	Limits JobLimits      `yaml:"limits"`

	Sandbox ProfileSandbox `yaml:"sandbox"`

	Workspace Workspace `yaml:"workspace"`

	// Credentials enter the agent's sandbox. They are keyed by the name of the variable that holds them there.
	Credentials map[string]Source `yaml:"credentials,omitempty"`

	// MCPServers give the agent further tools. They are keyed by a name, with which those tools' own begin.
	MCPServers map[string]MCPServer `yaml:"mcp_servers,omitempty"`
}

// Can reports whether the profile has a capability.
func (p Profile) Can(capability string) bool { return slices.Contains(p.Capabilities, capability) }

// Text may have several lines.
type Text string

// ProfileEgress is what the agent reaches, and the most that a repository or a maintainer can give it.
type ProfileEgress struct {
	Mode    string   `yaml:"mode"`
	Presets []string `yaml:"presets,omitempty"`
	Hosts   []string `yaml:"hosts,omitempty"`
}

// AllProfiles returns the profiles by name, with [settings.DefaultProfile] among them.
func (c *Config) AllProfiles() map[string]Profile {
	all := map[string]Profile{settings.DefaultProfile: c.inherit(Profile{}, func(string) bool { return false })}
	maps.Copy(all, c.Profiles)
	return all
}

// LimitsOf returns the limits of a profile's jobs.
func (c *Config) LimitsOf(p Profile) Limits {
	limits := c.Limits
	limits.JobLimits = p.Limits
	return limits
}

// inherit fills in what a profile leaves out. given takes keys from within the profile.
func (c *Config) inherit(p Profile, given func(key string) bool) Profile {
	p.Engine = cmp.Or(p.Engine, settings.EngineBuiltin)
	p.Model = p.Model.inherit(c.Model)
	p.Workspace.Lifetime = cmp.Or(p.Workspace.Lifetime, LifetimeFresh)
	for i, grant := range p.Workspace.Grants {
		p.Workspace.Grants[i].HostPath = cmp.Or(grant.HostPath, grant.Path)
	}
	for name, server := range p.MCPServers {
		server.Timeout = cmp.Or(server.Timeout, defaultMCPTimeout)
		p.MCPServers[name] = server
	}
	p = p.withProgram(given)
	p.Reviewer = c.inheritReviewer(p, given)
	if !given("capabilities") {
		p.Capabilities = []string{CapabilityMemory}
		if c.Shell {
			p.Capabilities = []string{CapabilityShell, CapabilityMemory}
		}
	}
	if e := p.Egress; e != nil && e.Mode == "" {
		e.Mode = EgressClosed
		if len(e.Presets)+len(e.Hosts) > 0 {
			e.Mode = EgressAllowlist
		}
	}
	own := reflect.ValueOf(&p.Limits).Elem()
	for _, s := range settingsOf(own.Type()) {
		if !given("limits." + s.name) {
			own.FieldByIndex(s.Index).Set(reflect.ValueOf(c.Limits.JobLimits).FieldByIndex(s.Index))
		}
	}
	if !given("limits.job_usd") {
		p.Limits.JobUSD = min(p.Limits.JobUSD, p.Limits.MaxBudgetUSD)
	}
	p.Sandbox.Backend = cmp.Or(p.Sandbox.Backend, c.Sandbox.Backend)
	return p
}

func (c *Config) validateProfiles(r *report) {
	for _, name := range slices.Sorted(maps.Keys(c.Profiles)) {
		c.validateProfile(r, "profiles."+name, c.Profiles[name])
	}
	names := slices.Sorted(maps.Keys(c.AllProfiles()))
	for key, name := range map[string]string{"default_profile": c.DefaultProfile, "public_profile": c.PublicProfile} {
		if name != "" && !slices.Contains(names, name) {
			r.at(key, "is %.40q, which is not under profiles; define it there, or use %s", name, strings.Join(names, " or "))
		}
	}
	if len(c.Profiles[c.PublicProfile].Repositories) > 0 {
		r.at("profiles."+c.PublicProfile+".repositories", "cannot narrow public_profile, which holds for every public repository; remove it")
	}
}

func (c *Config) validateProfile(r *report, key string, p Profile) {
	if r.given(key+".repositories") && len(p.Repositories) == 0 {
		r.at(key+".repositories", "is empty; list who may use the profile, or remove the line to let all")
	}

	c.validateProgram(r, key, p)
	if r.given(key + ".model") {
		p.Model.validate(r, key+".model")
	}
	p.Reviewer.validate(r, key+".reviewer")
	if i := slices.Index(p.Capabilities, CapabilityShell); i >= 0 && !c.Shell {
		r.at(yamlfile.Item(key+".capabilities", i), "is shell, which the top-level shell: false forbids; remove the one or the other")
	}
	if p.Egress != nil {
		p.Egress.validate(r, key+".egress")
	}
	p.Limits.validateBelow(r, key+".limits", c.Limits.JobLimits)
	c.validateWorkspace(r, key+".workspace", p.Workspace)

	p.Sandbox.validate(r, key+".sandbox", c.Sandbox)
	c.validateMCPServers(r, key+".mcp_servers", p.MCPServers)

	for _, name := range slices.Sorted(maps.Keys(p.Credentials)) {
		c.validateGrant(r, key+".credentials."+name, p.Credentials[name])
	}
}

func (e ProfileEgress) validate(r *report, key string) {
	listed := len(e.Presets)+len(e.Hosts) > 0
	if listed != (e.Mode == EgressAllowlist) {
		r.at(key+".mode", "is %s; presets and hosts go with %s, and it needs at least one", e.Mode, EgressAllowlist)
	}
	r.hosts(key, e.Hosts)
}

func (l JobLimits) validateBelow(r *report, section string, ceiling JobLimits) {
	own := reflect.ValueOf(l)
	for _, s := range settingsOf(own.Type()) {
		key := yamlfile.Child(section, s.name)
		value, most := own.FieldByIndex(s.Index), reflect.ValueOf(ceiling).FieldByIndex(s.Index)
		switch {
		case !r.given(key):
		case value.IsZero() && s.Tag.Get("zero") != "ok":
			r.at(key, "must be above zero; remove the line for the value of limits.%s", s.name)
		case value.CanInt() && value.Int() > most.Int(), value.CanFloat() && value.Float() > most.Float():
			r.at(key, "is above limits.%s, which is the ceiling for every profile; raise that, and lower it again "+
				"in profiles.%s.limits if need be", s.name, settings.DefaultProfile)
		}
	}
	if r.given(section+".job_usd") && l.JobUSD > l.MaxBudgetUSD {
		r.at(section+".job_usd", "is above max_budget_usd, which is %g; raise the one or lower the other", l.MaxBudgetUSD)
	}
}
