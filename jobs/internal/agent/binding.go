package agent

import (
	"bytes"
	"slices"

	"github.com/errand-bot/errand/jobs/model"
)

// bind settles what comes before the conversation in each request, and drops the reasoning that does not go with it.
func (r *run) bind() {
	s, gateway := r.state, r.session.Model
	// A tool that has been taken away stays in the list, and calls of it are refused. Only one that is new or
	// different, which takes a change of the settings or of Errand, is worth the cache and the reasoning.
	if slices.ContainsFunc(r.specs, func(t ToolSpec) bool { return !slices.ContainsFunc(s.Tools, t.equal) }) {
		s.Tools = r.specs
	}
	s.portable = gateway.Provider() == model.OpenAICompatible && !routedClaude(gateway.Name())
	name := string(gateway.Provider()) + " " + gateway.Name()
	prefix := []string{name, r.system}
	for _, t := range s.Tools {
		prefix = append(prefix, t.Name, t.Description, string(t.Schema))
	}
	binding := hash(prefix...)

	var lost bool
	switch {
	case name != s.Model:
		s.Needs = needs{}
		lost = s.forgetReasoning()
	case binding != s.Binding:
		lost = s.rewritten()
	}
	s.Model = name
	s.Binding = binding
	if lost {
		r.logf("The model or its tools have changed. The conversation goes on without the earlier reasoning.")
	}
}

func (t ToolSpec) equal(other ToolSpec) bool {
	return t.Name == other.Name && t.Description == other.Description && bytes.Equal(t.Schema, other.Schema)
}
