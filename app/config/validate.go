package config

import (
	"maps"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

const maxWorkers = 256

var (
	variableName   = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	repositoryName = regexp.MustCompile(`^[\w.-]+/([\w.-]+|\*)$`)
	userName       = regexp.MustCompile(`^([A-Za-z_][\w.-]*|[0-9]+(:[0-9]+)?)$`)
	hostName       = regexp.MustCompile(`^(\*\.)?\w([\w-]*\w)?(\.\w([\w-]*\w)?)*\.?$`)
)

// validateTogether checks what the tables in rules.go cannot, above all how settings bear on each other.
func (c *Config) validateTogether(r *report) {
	if c.PublicURL != "" {
		r.address("public_url", c.PublicURL)
	}
	c.validateServers(r)
	if c.Workers < 1 || c.Workers > maxWorkers {
		r.at("workers", "must be from 1 to %d", maxWorkers)
	}
	if c.IdleExit > 0 && c.GitHub.Mode == ModePoll {
		r.at("idle_exit", "needs github.mode: webhook, as a server that has exited cannot poll; change one of them")
	}
	c.GitHub.validate(r)
	c.Model.validate(r, "model")
	c.Reviewer.validate(r, "reviewer")
	c.Sandbox.validate(r)
	c.Limits.validate(r)
	c.Egress.validate(r)
	c.validateCredentials(r)
	c.validateProfiles(r)
	c.validateEnvironments(r)
	if !c.Gates.AllowCreate && c.Sandbox.Workspace == "" {
		r.at("gates.allow_create", "is off, so jobs need a workspace that exists; name it in sandbox.workspace")
	}
}

func (g GitHub) validate(r *report) {
	// A derived address is wrong only if the one that it follows is.
	for key, address := range map[string]string{
		"github.api_url": g.APIURL, "github.web_url": g.WebURL, "github.graphql_url": g.GraphQLURL,
	} {
		if r.given(key) {
			r.address(key, address)
		}
	}
	if strings.EqualFold(g.APIURL, publicWeb) {
		r.at("github.api_url", "is the web site's address; write %s", apiURLOf(publicWeb))
	}
	if g.PollInterval <= 0 {
		r.at("github.poll_interval", "must be above zero, such as 30s")
	}
}

func (l Limits) validate(r *report) {
	values := reflect.ValueOf(l)
	for _, s := range settingsOf(values.Type()) {
		if values.FieldByIndex(s.Index).IsZero() && s.Tag.Get("zero") != "ok" {
			r.at("limits."+s.name, "must be above zero; remove the line for the default")
		}
	}
	if l.KeepEventKeys > 0 && l.KeepEventKeys < 7*day {
		r.at("limits.keep_event_keys", "must be at least 7d, or an event that GitHub delivers again would be acted on twice")
	}
	if l.MaxBudgetUSD < l.JobUSD {
		r.at("limits.max_budget_usd", "is below limits.job_usd, which is %g; raise the one or lower the other", l.JobUSD)
	}
	if l.MaxQuestionTimeout < l.QuestionTimeout {
		r.at("limits.max_question_timeout", "is below limits.question_timeout; raise the one or lower the other")
	}
}

func (e Egress) validate(r *report) {
	if e.MaxMode != EgressAllowlist && (len(e.Presets)+len(e.Hosts) > 0 || e.BuiltinHosts) {
		r.at("egress.max_mode", "is %s, so presets, hosts and builtin_hosts mean nothing; remove them or use %s",
			e.MaxMode, EgressAllowlist)
	}
	r.hosts("egress", e.Hosts)
}

func (c *Config) validateCredentials(r *report) {
	for i, registry := range c.Egress.Registries {
		key := yamlfile.Item("egress.registries", i)
		r.address(key+".url", registry.URL)
		c.validateSource(r, key, registry.Source)
		if registry.Raw && registry.Username != "" {
			r.at(key+".raw", "sends the credential alone; remove it or username")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Secrets)) {
		key, secret := "secrets."+name, c.Secrets[name]
		c.validateGrant(r, key, secret.Source)
		if len(secret.Repositories) == 0 {
			r.at(key+".repositories", "is missing; list who may use the secret, such as [owner/name]")
		}
		if len(secret.Commands) == 0 || slices.Contains(secret.Commands, "") {
			r.at(key+".commands", "must name the catalog commands that may use the secret, such as [setup, test]")
		}
	}
}

func (r *report) choice(key, value string, choices ...string) bool {
	if slices.Contains(choices, value) {
		return true
	}
	r.at(key, "is %.40q; use one of %s", value, strings.Join(choices, ", "))
	return false
}

func (r *report) variable(key, name string) {
	if !variableName.MatchString(name) {
		r.at(key, "must be the name of an environment variable, such as MY_KEY, without a $ and not the secret itself")
	}
}

func (r *report) address(key, address string) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "":
		r.at(key, "must be a full address that starts with https:// or http://")
	case u.User != nil || strings.ContainsAny(address, "?#"):
		r.at(key, "must not hold a user, a password or a query; remove that part")
	}
}

func (r *report) hosts(section string, hosts []string) {
	for i, host := range hosts {
		if slices.Contains(r.presets, host) {
			r.at(yamlfile.Item(section+".hosts", i), "is a preset; move it to %s.presets", section)
		} else if !isHostPattern(host) {
			r.at(yamlfile.Item(section+".hosts", i), `must be a host, such as example.com, "*.example.com" or example.com:8443`)
		}
	}
}

func isGlob(glob string) bool {
	return glob != "" && glob[0] != '/' && !strings.HasPrefix(glob, "./") &&
		!slices.Contains(strings.Split(glob, "/"), "..") && doublestar.ValidatePattern(glob)
}

func isListenAddress(address string) bool {
	_, port, err := net.SplitHostPort(address)
	return err == nil && (isPort(port) || port == "0")
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

func isHostPattern(pattern string) bool {
	if host, port, err := net.SplitHostPort(pattern); err == nil && isPort(port) {
		pattern = host
	}
	_, err := netip.ParseAddr(strings.Trim(pattern, "[]"))
	return err == nil || hostName.MatchString(pattern)
}

func isHostOrRange(address string) bool {
	_, err := netip.ParsePrefix(address)
	return err == nil || isHostPattern(address)
}
