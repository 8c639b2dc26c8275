package modeltest

import (
	"slices"
	"strings"
)

const submitReview = "submit_review"

// IsReview reports whether the conversation is the independent reviewer's. A program may put a prefix on its tool.
func (c Conversation) IsReview() bool {
	return slices.ContainsFunc(c.Tools, func(tool string) bool { return strings.HasSuffix(tool, submitReview) })
}

// SubmitReview calls the submit_review tool.
func SubmitReview(findings ...Args) Reply {
	return Call(submitReview, Args{"findings": append([]Args{}, findings...)})
}

// scriptFor returns the script that plays a conversation's role.
func (s *Server) scriptFor(c Conversation) Script {
	switch {
	case !c.IsReview():
		return s.Script
	case s.Reviewer != nil:
		return s.Reviewer
	}
	// It is as cheap as can be, so that it takes no test across a limit on spending.
	return Steps(SubmitReview().Using(Usage{Input: 1}))
}

// Reviews returns every request of the independent reviewer's so far, oldest first.
func (s *Server) Reviews() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.reviews)
}
