package config

import (
	"maps"
	"reflect"
	"slices"
)

// awsVariables are where the AWS SDK finds the server's own credentials.
var awsVariables = []string{"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}

// Sources returns where each credential of the settings is kept, by its key, such as "secrets.TOKEN". The models'
// keys are among them if they are named credentials.
func (c *Config) Sources() map[string]Source { return sourcesIn(reflect.ValueOf(c)) }

func sourcesIn(section reflect.Value) map[string]Source {
	found := map[string]Source{}
	walk(section, "", "", func(v reflect.Value, key, _ string) {
		if holder, ok := v.Interface().(interface{ source() Source }); ok && holder.source() != (Source{}) {
			found[key] = holder.source()
		}
	})
	return found
}

// source is promoted to the settings that embed a Source.
func (s Source) source() Source { return s }

func (m Model) source() Source { return Source{Credential: m.APIKeyCredential} }

// UsesOf returns the keys of the settings that attach a named credential.
func (c *Config) UsesOf(credential string) []string {
	sources := c.Sources()
	maps.DeleteFunc(sources, func(_ string, s Source) bool { return s.Credential != credential })
	return slices.Sorted(maps.Keys(sources))
}

func (c *Config) validateSource(r *report, key string, s Source) {
	places := slices.DeleteFunc([]string{s.Env, s.File, s.Credential}, func(place string) bool { return place == "" })
	switch {
	case len(places) != 1:
		r.at(key, "needs either env (a variable's name), file (a path) or credential (a name from `errand credentials`), and only one")
	case c.isOwnKey(s):
		r.at(key, "is one of Errand's own keys, which never leave the server; use a separate credential")
	case s.Env != "":
		r.variable(key+".env", s.Env)
	case s.Credential != "":
		r.credentialName(key+".credential", s.Credential)
	}
}

// validateGrant is validateSource for a credential that is put in a sandbox as a plain variable.
func (c *Config) validateGrant(r *report, key string, s Source) {
	c.validateSource(r, key, s)
	if server := c.mcpServerWith(s); server != "" {
		r.at(key, "is a credential of %s, which never enters a sandbox; use a separate credential", server)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Environments)) {
		if connection := c.Environments[name].Postgres; connection != nil && *connection == s {
			r.at(key, "is the connection string of environments.%s, which never enters a sandbox; use a separate credential", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Profiles)) {
		if token := c.Profiles[name].Program.Subscription; token != nil && *token == s {
			r.at(key, "is the Copilot subscription of profiles.%s, which only that profile's gates release; use a separate credential", name)
		}
	}
}

func (c *Config) isOwnKey(s Source) bool {
	models := []*Model{&c.Model, c.Reviewer.Model}
	for _, p := range c.Profiles {
		models = append(models, &p.Model, p.Reviewer.Model)
	}
	models = slices.DeleteFunc(models, func(m *Model) bool { return m == nil })
	usesAWS := c.Storage.URL != "" && c.Storage.AccessKeyID == ""
	for _, m := range models {
		if s.Env != "" && s.Env == m.APIKeyEnv || s.Credential != "" && s.Credential == m.APIKeyCredential {
			return true
		}
		usesAWS = usesAWS || m.Provider == ProviderBedrock
	}
	return s.File != "" && slices.Contains(c.ownSecretFiles(), s.File) || usesAWS && slices.Contains(awsVariables, s.Env)
}

func (r *report) credentialName(key, name string) {
	if !plainName.MatchString(name) {
		r.at(key, "must be a name from `errand credentials list`, such as model-key, and not the secret itself")
	}
}
