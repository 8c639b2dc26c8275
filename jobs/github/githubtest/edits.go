package githubtest

import (
	"fmt"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/graphql"
)

// revisions is the edit history of a text, oldest first. As on GitHub it is empty until the first edit, and then
// begins with the original. GitHub's schema calls a revision's "diff" a summary; users of the API report the whole text.
type revisions []revision

type revision struct {
	text            string
	editor          *User
	edited, deleted time.Time
}

func (r *revisions) add(author, editor *User, from, to string, created, now time.Time) {
	if len(*r) == 0 {
		*r = revisions{{text: from, editor: author, edited: created}}
	}
	*r = append(*r, revision{text: to, editor: editor, edited: now})
}

// DeleteRevisions deletes the content of every earlier revision of the body, as its author may.
func (i *Issue) DeleteRevisions() {
	defer i.server.change()()
	for n := range len(i.revisions) - 1 {
		i.revisions[n].deleted = i.server.now()
	}
}

// DeleteCommentRevisions is DeleteRevisions for a comment. An unknown id is listed in Problems.
func (i *Issue) DeleteCommentRevisions(id int64) {
	i.withComment(id, func(c *comment) {
		for n := range len(c.revisions) - 1 {
			c.revisions[n].deleted = i.server.now()
		}
	})
}

func (r revisions) render(body string, created time.Time) object {
	var last time.Time
	nodes := []object{}
	for _, one := range reversed(r) {
		node := object{"editedAt": stamp(one.edited), "deletedAt": stamp(one.deleted), "diff": one.text}
		node["editor"] = object{"__typename": one.editor.kind, "login": strings.TrimSuffix(one.editor.Login, "[bot]")}
		if !one.deleted.IsZero() {
			node["diff"] = nil
		}
		nodes = append(nodes, node)
	}
	if len(r) > 0 {
		last = r[len(r)-1].edited
	}
	return object{
		"body": body, "createdAt": stamp(created), "lastEditedAt": stamp(last),
		"userContentEdits": object{"totalCount": len(r), "nodes": nodes[:min(len(nodes), 100)]},
	}
}

// lookUp answers a query for the node of an issue, a pull request or a comment on one.
func (c *call) lookUp(query string, variables object) (graphQLReply, error) {
	field, err := graphql.ParseQuery(query, variables)
	if err != nil {
		return graphQLReply{}, err
	}
	id, ok := field.Arguments["id"].(string)
	types := map[string]func(string) object{"Comment": c.editable, "PullRequest": c.threadsOf}
	if field.Name != "node" || !ok || len(field.Selection) != 1 || types[field.Selection[0].On] == nil {
		return graphQLReply{}, fmt.Errorf("unknown query %q: only node(id:) on Comment or PullRequest is known", field.Name)
	}
	node := types[field.Selection[0].On](id)
	if node == nil {
		message := "Could not resolve to a node with the global id of '" + id + "'"
		failure := graphQLError{Type: "NOT_FOUND", Path: []string{field.Alias}, Message: message}
		return graphQLReply{Data: object{field.Alias: nil}, Errors: []graphQLError{failure}}, nil
	}
	result, err := field.Selection[0].Select(node)
	return graphQLReply{Data: object{field.Alias: result}}, err
}

func (c *call) editable(id string) object {
	for _, repo := range where(c.repos, c.token.covers) {
		if !c.token.may(reads("issues", "pull_requests")) {
			break
		}
		if i := find(repo.issues, func(i *Issue) bool { return !i.deleted && i.nodeID() == id }); i != nil {
			return i.revisions.render(i.body, i.created)
		}
		if m := find(repo.comments, func(m *comment) bool { return !m.issue.deleted && nodeID("IC", m.id) == id }); m != nil {
			return m.revisions.render(m.body, m.created)
		}
	}
	return nil
}
