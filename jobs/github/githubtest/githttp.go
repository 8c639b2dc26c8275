package githubtest

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

var gitPath = regexp.MustCompile(`^/([^/]+/[^/]+?)(?:\.git)?(/info/refs|/git-upload-pack|/git-receive-pack)$`)

// serveGit answers git's smart HTTP protocol. It is called without the lock, and a fetch runs outside it.
func (c *call) serveGit(name, endpoint string) {
	fetch := false
	c.locked(func() error {
		pushing := endpoint == "/git-receive-pack" || c.query("service") == "git-receive-pack"
		if err := c.authorizeGit(name, pushing); err != nil {
			return err
		}
		switch {
		case c.request.Method == http.MethodGet && !strings.EqualFold(name, c.repo.fullName()):
			c.header.Set("Location", c.repo.htmlURL()+".git"+endpoint+"?"+c.request.URL.RawQuery)
			return refuse(http.StatusMovedPermanently, "Moved Permanently")
		case endpoint == "/git-receive-pack":
			return c.receivePush()
		}
		fetch = true
		return nil
	})
	if !fetch {
		return
	}
	if err := c.repo.git.Serve(&c.reply, c.request, endpoint, c.body); err != nil {
		c.locked(func() error { return err })
	}
}

func (c *call) authorizeGit(name string, pushing bool) (err error) {
	c.repo = c.repoNamed(name)
	if c.request.Header.Get("Authorization") == "" && c.repo != nil && !c.repo.private && !pushing {
		return nil
	}
	user, password, _ := c.request.BasicAuth()
	if c.token, err = c.liveToken(password); errors.Is(err, errSuspended) {
		return err
	}
	if err != nil || user != "x-access-token" {
		c.header.Set("WWW-Authenticate", `Basic realm="GitHub"`)
		return refuse(http.StatusUnauthorized, "Invalid username or token.")
	}
	switch {
	case c.repo == nil, c.repo.private && !c.token.covers(c.repo):
		return refuse(http.StatusNotFound, "Repository not found.")
	case pushing && (!c.token.covers(c.repo) || !c.token.may(writes("contents"))):
		return refuse(http.StatusForbidden, "Permission to %s.git denied to %s.", name, c.app.bot.Login)
	case pushing && c.repo.archived:
		return refuse(http.StatusForbidden, "This repository was archived so it is read-only.")
	case !c.token.may(reads("contents")):
		return refuse(http.StatusForbidden, "Write access to repository not granted.") // GitHub's words for a read, too
	}
	return nil
}

func (c *call) receivePush() error {
	push, err := bare.ParsePush(c.body)
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	var rejected *rejection
	err = c.repo.git.Preview(push, func(view bare.Repo) (err error) {
		for _, update := range push.Updates {
			if rejected, err = c.repo.vet(view, c.token, update); rejected != nil || err != nil {
				break
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	if rejected != nil {
		return push.Refuse(&c.reply, rejected.reason, rejected.detail)
	}

	before, err := c.repo.git.Refs()
	if err != nil {
		return err
	}
	if err := c.repo.git.Serve(&c.reply, c.request, "/git-receive-pack", c.body); err != nil {
		return err
	}
	after, err := c.repo.git.Refs()
	if err != nil {
		return err
	}
	for _, update := range push.Updates { // git may have turned some down
		update.Old = cmp.Or(before[update.Ref], bare.Zero)
		update.New = cmp.Or(after[update.Ref], bare.Zero)
		if err := c.repo.refMoved(c.app.bot, update); err != nil {
			return err
		}
	}
	return nil
}
