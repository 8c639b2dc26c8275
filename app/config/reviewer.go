package config

// Reviewer says whether a second conversation reviews each change before it is published.
type Reviewer struct {
	Enabled bool `yaml:"enabled"`
	// Model is nil when the reviewer has the author's. What it leaves out comes from that one.
	Model *Model `yaml:"model,omitempty"`
}

// beside completes the reviewer's model from the author's.
func (v Reviewer) beside(author Model) Reviewer {
	if v.Model != nil {
		v.Model = new(v.Model.inherit(author))
	}
	return v
}

// inheritReviewer fills in what a profile's reviewer leaves out. A profile that chose where its code goes, with a model
// or a subscription of its own, does not get the top-level reviewer's model.
func (c *Config) inheritReviewer(p Profile, given func(key string) bool) Reviewer {
	v := p.Reviewer.beside(p.Model)
	if !given("reviewer.enabled") {
		v.Enabled = c.Reviewer.Enabled
	}
	if v.Model == nil && !given("model") && p.Program.Subscription == nil {
		v.Model = c.Reviewer.Model
	}
	return v
}

func (v Reviewer) validate(r *report, key string) {
	if v.Model != nil && r.given(key+".model") {
		v.Model.validate(r, key+".model")
	}
}
