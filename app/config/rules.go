package config

import (
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// The tables in this file judge one value at a time. Each is keyed by a pattern: a setting's key, with * for a name
// that the operator chooses and [] for the items of a list.

// enums are the values that settings can have, by pattern. The parser and the schema both go by them.
type enums map[string][]string

// optionalChoices have no default, and may be left empty.
var optionalChoices = []string{"model.effort", "profiles.*.model.effort", "reviewer.model.effort", "profiles.*.reviewer.model.effort"}

func choices(presets []string) enums {
	return enums{
		"profiles.*.workspace.lifetime": {LifetimeFresh, LifetimeShared},

		"publish":                      {PublishAuto, PublishApprove},
		"github.mode":                  {ModeWebhook, ModePoll},
		"model.provider":               providers,
		"model.effort":                 efforts,
		"egress.max_mode":              {EgressClosed, EgressAllowlist, EgressUnrestricted},
		"sandbox.backend":              backends,
		"sandbox.min_isolation":        isolations,
		"sandbox.kubernetes.isolation": isolations[1:],
		"sandbox.ssh.egress":           {EgressFromServer, EgressFromMachine},
		"log.format":                   {LogText, LogJSON},
		"log.level":                    {"debug", "info", "warn", "error"},
		"egress.presets[]":             presets,

		"reviewer.model.provider":            providers,
		"reviewer.model.effort":              efforts,
		"profiles.*.reviewer.model.provider": providers,
		"profiles.*.reviewer.model.effort":   efforts,

		"profiles.*.engine":           engines,
		"profiles.*.model.provider":   providers,
		"profiles.*.model.effort":     efforts,
		"profiles.*.capabilities[]":   capabilities,
		"profiles.*.egress.mode":      {EgressClosed, EgressAllowlist, EgressUnrestricted},
		"profiles.*.egress.presets[]": presets,
	}
}

// A form is what a text must look like, and what to say of one that does not.
type form struct {
	fits    func(text string) bool
	problem string
}

func matching(expression string) func(string) bool { return regexp.MustCompile(expression).MatchString }

// nameForms are for the names that the operator chooses in a section.
var nameForms = map[string]form{
	"profiles":                 {plainName.MatchString, "must be named with at most 32 small letters, digits, - and _, such as fast"},
	"environments":             {plainName.MatchString, "must be named with at most 32 small letters, digits, - and _, such as staging"},
	"secrets":                  {variableName.MatchString, "must be named like a variable, such as DEPLOY_TOKEN"},
	"profiles.*.credentials":   {variableName.MatchString, "must be named like a variable, such as DEPLOY_TOKEN"},
	"profiles.*.program.env":   {variableName.MatchString, "must be named like a variable, such as LOG_LEVEL"},
	"profiles.*.workspace.env": {variableName.MatchString, "must be named like a variable, such as NODE_ENV"},

	"profiles.*.mcp_servers":               {matching(`^[a-z][a-z0-9_-]{0,31}$`), "must have a name that starts with a letter, of small letters, digits, - and _, such as tracker"},
	"profiles.*.mcp_servers.*.headers":     {matching(`^[A-Za-z0-9_-]+$`), "must be named like a header, such as X-Api-Key"},
	"profiles.*.mcp_servers.*.env":         {variableName.MatchString, "must be named like a variable, such as LOG_LEVEL"},
	"profiles.*.mcp_servers.*.credentials": {variableName.MatchString, "must be named like a variable, such as TRACKER_TOKEN"},
}

var (
	globForm       = form{isGlob, `must be a glob from the repository's root, such as deploy/ or "**/*.tf"`}
	repositoryForm = form{repositoryName.MatchString, "must be owner/name or owner/*"}
	imageForm      = form{isImage, "must name an image, such as golang:1.26 or registry.example.com/team/sandbox:3"}
	remotePathForm = form{matching(`^($|[^~-])`), "must be a path on the machine, absolute or from the account's home, without ~"}
)

// valueForms hold for the empty text too, so that of an optional setting must allow it.
var valueForms = map[string]form{
	"data_dir":                   {matching(`.`), "is empty; name a folder, such as ./data"},
	"listen":                     {isListenAddress, "must be an address and a port, such as 127.0.0.1:8080"},
	"protected_paths[]":          globForm,
	"allowed_paths[]":            globForm,
	"egress.private_addresses[]": {isHostOrRange, "must be a host or a range, such as 10.0.0.5:8443 or 10.0.0.0/24"},
	"secrets.*.repositories[]":   repositoryForm,
	"outsider_automations[]":     {matching(`^[\w.-]+/[\w.-]+$`), "must be owner/name, since consent is given to each repository by name"},

	"sandbox.image":        imageForm,
	"sandbox.images.*":     imageForm,
	"sandbox.guest":        {matching(`^($|/)`), "must be an absolute path inside the image, such as /usr/local/bin/errand"},
	"sandbox.toolchains[]": {matching(`[^/]`), "must be a toolchain's own folder, such as /opt/node"},
	"sandbox.user":         {isOrdinaryUser, "must be the name, UID or UID:GID of a user other than root, such as nobody"},

	"sandbox.docker.host": {
		matching(`^($|unix:///|tcp://)`), "must be like unix:///var/run/docker.sock or tcp://engine.example.com:2376",
	},
	"sandbox.docker.gvisor_runtime":  {matching(`.`), "is empty; remove the line for runsc"},
	"sandbox.kubernetes.namespace":   {kubernetesName.MatchString, "must be a namespace's name, such as errand-sandboxes"},
	"sandbox.kubernetes.guest_image": imageForm,
	"sandbox.ssh.dir":                remotePathForm,
	"sandbox.ssh.program":            remotePathForm,
	"sandbox.azure.region":           {matching(`^[a-z0-9]*$`), "must be a region's short name, such as westus2"},
	"sandbox.azure.hosts[]":          {hostName.MatchString, `must be a host, such as api.example.com or "*.example.com"`},

	"profiles.*.repositories[]": repositoryForm,
	"profiles.*.program.agent": {
		matching(`^([A-Za-z0-9][\w-]{0,63})?$`), "must be the name of a file in .github/agents without .agent.md, such as squad",
	},
	"profiles.*.workspace.shared_with[]": {
		func(text string) bool { return repositoryName.MatchString(text) || filepath.IsAbs(text) },
		"must be owner/name, owner/*, or the absolute path of a folder for errand run",
	},
}

// validate checks the names and choices first, since other mistakes would only follow from a wrong one.
func (c *Config) validate(r *report) {
	enums := choices(r.presets)
	walk(reflect.ValueOf(c), "", "", func(v reflect.Value, key, pattern string) {
		if form, ok := nameForms[pattern]; ok {
			for _, name := range sortedKeys(v) {
				form.check(r, yamlfile.Child(key, name.String()), name.String())
			}
		}
		// What a profile inherits is reported where it was written.
		if names, ok := enums[pattern]; ok && (r.given(key) || v.IsZero()) && (!v.IsZero() || !slices.Contains(optionalChoices, pattern)) {
			r.choice(key, v.String(), names...)
		}
	})
	c.validateTogether(r)
	walk(reflect.ValueOf(c), "", "", func(v reflect.Value, key, pattern string) {
		if form, ok := valueForms[pattern]; ok {
			form.check(r, key, v.String())
		}
	})
}

func (f form) check(r *report, key, text string) {
	if !f.fits(text) {
		r.at(key, "%s", f.problem)
	}
}

// walk visits v and every setting under it, each section before what it holds.
func walk(v reflect.Value, key, pattern string, visit func(v reflect.Value, key, pattern string)) {
	v = reflect.Indirect(v)
	if !v.IsValid() {
		return
	}
	visit(v, key, pattern)
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i), yamlfile.Item(key, i), pattern+"[]", visit)
		}
	case reflect.Map:
		for _, name := range sortedKeys(v) {
			walk(v.MapIndex(name), yamlfile.Child(key, name.String()), pattern+".*", visit)
		}
	case reflect.Struct:
		for _, s := range settingsOf(v.Type()) {
			walk(v.FieldByIndex(s.Index), yamlfile.Child(key, s.name), yamlfile.Child(pattern, s.name), visit)
		}
	}
}

func sortedKeys(section reflect.Value) []reflect.Value {
	return slices.SortedFunc(section.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
}
