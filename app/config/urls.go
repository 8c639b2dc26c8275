package config

import "cmp"

// CallbackURL is where GitHub sends a person who has signed in.
func (c *Config) CallbackURL() string {
	return cmp.Or(c.PublicURL, "http://"+c.Listen) + "/auth/callback"
}

// WebhookURL is where GitHub delivers events, or "" if the server has no public address.
func (c *Config) WebhookURL() string {
	if c.PublicURL == "" {
		return ""
	}
	return c.PublicURL + "/webhook"
}
