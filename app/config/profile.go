package config

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// DefaultProfile is the profile that exists without being written: the top-level settings.
const DefaultProfile = "default"

// EngineBuiltin is Errand's own agent.
const EngineBuiltin = "builtin"

// What a profile can let the agent do.
const (
	CapabilityShell    = "shell"
	CapabilityBrowser  = "browser"
	CapabilityDatabase = "database"
	CapabilityMemory   = "memory"
)

var (
	engines      = []string{EngineBuiltin, EngineClaude, EngineCodex, EngineCopilot, EngineACP}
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

	// Egress is nil when the repository's file decides what the agent reaches.
	Egress *ProfileEgress `yaml:"egress,omitempty"`
	Limits ProfileLimits  `yaml:"limits"`

	Sandbox ProfileSandbox `yaml:"sandbox"`

	Workspace Workspace `yaml:"workspace"`

	// Credentials enter the agent's sandbox. They are keyed by the name of the variable that holds them there.
	Credentials map[string]Source `yaml:"credentials,omitempty"`
}

// Text may have several lines.
type Text string

// ProfileEgress is what the agent reaches, and the most that a repository or a maintainer can give it.
type ProfileEgress struct {
	Mode    string   `yaml:"mode"`
	Presets []string `yaml:"presets,omitempty"`
	Hosts   []string `yaml:"hosts,omitempty"`
}

// ProfileLimits are those of [Limits] that concern one job. A profile can only lower them.
type ProfileLimits struct {
	JobUSD         USD   `yaml:"job_usd"`
	ThreadUSD      USD   `yaml:"thread_usd"`
	MaxBudgetUSD   USD   `yaml:"max_budget_usd"`
	UnpricedTokens int64 `yaml:"unpriced_tokens"`
	RepairRounds   int   `yaml:"repair_rounds" zero:"ok"`

	AgentTurns  int           `yaml:"agent_turns"`
	AgentTime   time.Duration `yaml:"agent_time"`
	CommandTime time.Duration `yaml:"command_time"`

	SandboxMemory    Size    `yaml:"sandbox_memory"`
	SandboxProcesses int     `yaml:"sandbox_processes"`
	SandboxCPUs      float64 `yaml:"sandbox_cpus"`
	SandboxDisk      Size    `yaml:"sandbox_disk"`

	ChangeFiles int  `yaml:"change_files"`
	ChangeSize  Size `yaml:"change_size"`
}

// AllProfiles returns the profiles by name, with [DefaultProfile] among them.
func (c *Config) AllProfiles() map[string]Profile {
	all := map[string]Profile{DefaultProfile: c.inherit(Profile{}, func(string) bool { return false })}
	maps.Copy(all, c.Profiles)
	return all
}

// LimitsOf returns the limits of a profile's jobs.
func (c *Config) LimitsOf(p Profile) Limits {
	limits, own := c.Limits, reflect.ValueOf(p.Limits)
	for _, s := range settingsOf(own.Type()) {
		reflect.ValueOf(&limits).Elem().FieldByName(s.Name).Set(own.FieldByIndex(s.Index))
	}
	return limits
}

func (c *Config) deriveProfiles(given func(key string) bool) {
	for name, p := range c.Profiles {
		c.Profiles[name] = c.inherit(p, func(key string) bool { return given("profiles." + name + "." + key) })
	}
}

// inherit fills in what a profile leaves out. given takes keys from within the profile.
func (c *Config) inherit(p Profile, given func(key string) bool) Profile {
	p.Engine = cmp.Or(p.Engine, EngineBuiltin)
	p.Model = p.Model.over(c.Model)
	p.Workspace.Lifetime = cmp.Or(p.Workspace.Lifetime, LifetimeFresh)
	p = p.withProgram(given)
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
			own.FieldByIndex(s.Index).Set(reflect.ValueOf(c.Limits).FieldByName(s.Name))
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
		key := "profiles." + name
		if !plainName.MatchString(name) {
			r.at(key, "must be named with at most 32 small letters, digits, - and _, such as fast")
		}
		c.validateProfile(r, key, c.Profiles[name])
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
	r.repositories(key+".repositories", p.Repositories)
	if r.given(key+".repositories") && len(p.Repositories) == 0 {
		r.at(key+".repositories", "is empty; list who may use the profile, or remove the line to let all")
	}

	r.choice(key+".engine", p.Engine, engines...)
	c.validateProgram(r, key, p)
	if r.given(key + ".model") {
		p.Model.validate(r, key+".model")
	}
	for i, capability := range p.Capabilities {
		at := yamlfile.Item(key+".capabilities", i)
		if r.choice(at, capability, capabilities...) && capability == CapabilityShell && !c.Shell {
			r.at(at, "is shell, which the top-level shell: false forbids; remove the one or the other")
		}
	}

	if p.Egress != nil {
		p.Egress.validate(r, key+".egress")
	}
	p.Limits.validate(r, key+".limits", c.Limits)
	c.validateWorkspace(r, key+".workspace", p.Workspace)

	p.Sandbox.validate(r, key+".sandbox", c.Sandbox)

	for _, name := range slices.Sorted(maps.Keys(p.Credentials)) {
		at := key + ".credentials." + name
		if !variableName.MatchString(name) {
			r.at(at, "must be named like a variable, such as DEPLOY_TOKEN")
		}
		c.validateGrant(r, at, p.Credentials[name])
	}
}

func (e ProfileEgress) validate(r *report, key string) {
	listed := len(e.Presets)+len(e.Hosts) > 0
	if r.choice(key+".mode", e.Mode, EgressClosed, EgressAllowlist, EgressUnrestricted) && listed != (e.Mode == EgressAllowlist) {
		r.at(key+".mode", "is %s; presets and hosts go with %s, and it needs at least one", e.Mode, EgressAllowlist)
	}
	r.destinations(key, e.Presets, e.Hosts)
}

func (l ProfileLimits) validate(r *report, section string, ceiling Limits) {
	own := reflect.ValueOf(l)
	for _, s := range settingsOf(own.Type()) {
		key, value, most := yamlfile.Child(section, s.name), own.FieldByIndex(s.Index), reflect.ValueOf(ceiling).FieldByName(s.Name)
		switch {
		case !r.given(key):
		case value.IsZero() && s.Tag.Get("zero") != "ok":
			r.at(key, "must be above zero; remove the line for the value of limits.%s", s.name)
		case value.CanInt() && value.Int() > most.Int(), value.CanFloat() && value.Float() > most.Float():
			r.at(key, "is above limits.%s, which is the ceiling for every profile; raise that, and lower it again "+
				"in profiles.%s.limits if need be", s.name, DefaultProfile)
		}
	}
	if r.given(section+".job_usd") && l.JobUSD > l.MaxBudgetUSD {
		r.at(section+".job_usd", "is above max_budget_usd, which is %g; raise the one or lower the other", l.MaxBudgetUSD)
	}
}
