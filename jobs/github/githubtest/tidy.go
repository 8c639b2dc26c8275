package githubtest

// updateIssue can only close and reopen.
func updateIssue(c *call) error {
	var input struct {
		State string `json:"state"`
	}
	if err := c.decode(&input); err != nil {
		return err
	}
	switch input.State {
	case "closed":
		c.issue.close(c.app.bot)
	case "open":
		if err := c.issue.reopen(c.app.bot); err != nil {
			return err
		}
	default:
		return invalid("Issue", "state", "")
	}
	return c.ok(c.issue.render(c.media()))
}

func deleteLabel(c *call) error {
	doomed := labelNamed(c.repo.labels, c.params["name"])
	if doomed == nil {
		return errNotFound
	}
	isOther := func(l *label) bool { return l != doomed }
	c.repo.labels = where(c.repo.labels, isOther)
	for _, issue := range c.repo.issues {
		issue.labels = where(issue.labels, isOther)
	}
	return c.noContent()
}
