package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	gh "github.com/google/go-github/v66/github"
)

const editorsQuery = `query($id: ID!) { node(id: $id) { ... on Comment {
  userContentEdits(first: 100) { totalCount nodes { editedAt editor { __typename login } } }
} } }`

// Ghost is GitHub's name for an account that is gone. Here it also stands for editors whom GitHub does not list.
const Ghost = "ghost"

type editorsReply struct {
	graphQLReply
	Data struct {
		Node struct {
			Edits struct {
				Count     int `json:"totalCount"`
				Revisions []struct {
					EditedAt time.Time `json:"editedAt"`
					Editor   struct {
						Kind  string `json:"__typename"`
						Login string `json:"login"`
					} `json:"editor"`
				} `json:"nodes"`
			} `json:"userContentEdits"`
		} `json:"node"`
	} `json:"data"`
}

// Editors returns who had edited the text of an issue, a pull request or a comment by a time.
func (r *Repo) Editors(ctx context.Context, nodeID string, by time.Time) ([]string, error) {
	req := request{
		op: "read the edit history", needs: readThreads, method: http.MethodPost, path: r.app.config.GraphQLURL,
		body: graphQLRequest{Query: editorsQuery, Variables: map[string]string{"id": nodeID}}, repeatable: true,
	}
	answer, err := one(ctx, r.send, req, same[editorsReply])
	if err != nil {
		return nil, err
	}
	var editors []string
	edits := answer.Data.Node.Edits
	if edits.Count >= keptRevisions {
		editors = append(editors, Ghost)
	}
	for _, revision := range edits.Revisions {
		switch editor := revision.Editor; {
		case revision.EditedAt.After(by):
		case editor.Login == "":
			editors = append(editors, Ghost)
		case editor.Kind == "Bot": // without the suffix, the name may be a person's too
			editors = append(editors, editor.Login+"[bot]")
		default:
			editors = append(editors, editor.Login)
		}
	}
	return editors, answer.failure(req)
}

// Renamers is Editors for the title of an issue or a pull request.
func (r *Repo) Renamers(ctx context.Context, issue int, by time.Time) ([]string, error) {
	req := request{op: "read the issue's events", needs: readThreads, path: fmt.Sprintf("/issues/%d/events", issue)}
	events, err := list(ctx, r.send, req, same[gh.IssueEvent])
	var renamers []string
	for _, event := range events {
		if event.GetEvent() == "renamed" && !event.GetCreatedAt().After(by) {
			renamers = append(renamers, cmp.Or(event.GetActor().GetLogin(), Ghost))
		}
	}
	return renamers, err
}
