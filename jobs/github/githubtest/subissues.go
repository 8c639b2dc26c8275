package githubtest

import "slices"

// SubIssues returns the issues that are filed under this one, oldest first.
func (i *Issue) SubIssues() []*Issue {
	return look(i.server, func() []*Issue {
		return where(i.repo.issues, func(other *Issue) bool { return other.parent == i })
	})
}

func addSubIssue(c *call) error {
	var input struct {
		ID int64 `json:"sub_issue_id"`
	}
	if err := c.decode(&input); err != nil {
		return err
	}
	at := slices.IndexFunc(c.repo.issues, func(i *Issue) bool { return i.id == input.ID && i.pull == nil && i != c.issue })
	if at < 0 || c.issue.pull != nil || c.repo.issues[at].parent != nil {
		return unprocessable("The sub-issue must be an issue that has no parent")
	}
	c.repo.issues[at].parent = c.issue
	return c.created(c.issue.render())
}
