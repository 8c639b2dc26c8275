package workspace

// judgedAgainst returns the commit that origin/BASE names in a check, so that a command which compares with that branch
// sees the change and nothing else. For the agent it returns "", which leaves the branch's tip.
func (c *Checkout) judgedAgainst() string {
	if c.workspace.forAgent {
		return ""
	}
	return c.source.Base
}
