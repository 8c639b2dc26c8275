package githubtest

import (
	"fmt"
	"strings"
)

// Transfer moves an issue, with its comments but not its labels, to another repository of the same owner, and returns
// it there. The old number redirects, or answers 404 to a token that cannot see the new place.
func (i *Issue) Transfer(by *User, to *Repo) (*Issue, error) {
	defer i.server.change()()
	if i.pull != nil || to == i.repo || to.owner != i.repo.owner || (i.repo.private && !to.private) {
		return nil, fmt.Errorf("GitHub would not transfer #%d to %s", i.Number, to.fullName())
	}
	moved := to.newIssue(i.author, i.title, i.body)
	to.issues = append(to.issues, moved)
	for _, original := range i.comments() {
		carried := *original
		carried.issue = moved
		to.comments = append(to.comments, &carried)
	}
	moved.log("transferred", by)
	i.announce("transferred", by, object{"changes": object{"new_issue": moved.render(), "new_repository": to.render()}})
	i.deleted = true
	i.movedTo = moved
	return moved, nil
}

// followTransfer answers a request for an issue that has been transferred.
func (c *call) followTransfer() error {
	moved := c.issue.movedTo
	if moved.repo.private && !c.token.covers(moved.repo) {
		return errNotFound
	}
	_, rest, _ := strings.Cut(c.path, fmt.Sprintf("/issues/%d", c.issue.Number))
	return c.redirect(moved.issueURL() + rest)
}
