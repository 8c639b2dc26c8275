package github

import (
	"cmp"
	"context"
	"time"
)

const editorsQuery = `query($id: ID!) { node(id: $id) { ... on Comment {
  userContentEdits(first: 100) { totalCount nodes { editedAt editor { __typename login } } }
} } }`

// Ghost is GitHub's name for an account that is gone. Here it also stands for editors whom GitHub does not list.
const Ghost = "ghost"

// Editors returns who had edited the text of an issue, a pull request or a comment by a time.
func (r *Repo) Editors(ctx context.Context, nodeID string, by time.Time) ([]string, error) {
	found, err := r.history(ctx, editorsQuery, nodeID)
	if err != nil || found == nil {
		return nil, err
	}
	var editors []string
	edits := found.Edits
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
	return editors, nil
}

// Renamers is Editors for the title of an issue or a pull request.
func (r *Repo) Renamers(ctx context.Context, issue int, by time.Time) ([]string, error) {
	renames, err := r.renames(ctx, issue)
	var renamers []string
	for _, rename := range renames {
		if !rename.GetCreatedAt().After(by) {
			renamers = append(renamers, cmp.Or(rename.GetActor().GetLogin(), Ghost))
		}
	}
	return renamers, err
}
