package work

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/templates/markdown"
)

const (
	// maxPlaces bounds the files that are read for one text, and maxLinkedBytes the size of each.
	maxPlaces      = 60
	maxLinkedBytes = 5 << 20
)

// links finds the places that the agent's words name, in the commits from which the job started. Those that are not
// there get no link.
func links(r *stage.Run, claims job.Claims) map[string]string {
	places := markdown.Places(claims.Summary)
	for _, comment := range claims.Comments {
		places = append(places, markdown.Places(comment.Place()+" "+comment.Body)...)
	}
	found := map[string]string{}
	for _, place := range places[:min(len(places), maxPlaces)] {
		for _, work := range r.Job.Work {
			if address := link(r, work, place); address != "" {
				found[place.Words] = address
				break
			}
		}
	}
	return found
}

// link returns the lasting address of a place in the commit from which some work started, or "".
func link(r *stage.Run, work job.Work, place markdown.Place) string {
	repo := r.Repos[work.Target]
	if !repo.Forge.HasPullRequests() {
		return ""
	}
	tree, err := repo.Git.FS(work.Start)
	if err != nil {
		return ""
	}
	name := path.Clean(strings.TrimPrefix(place.Path, sandbox.Root+"/"))
	if info, err := fs.Stat(tree, name); err != nil || info.Size() > maxLinkedBytes {
		return ""
	}
	content, err := fs.ReadFile(tree, name)
	if err != nil || place.First < 1 || place.Last > bytes.Count(bytes.TrimSuffix(content, []byte("\n")), []byte("\n"))+1 {
		return ""
	}
	escaped := strings.ReplaceAll((&url.URL{Path: name}).EscapedPath(), "@", "%40")
	address := strings.TrimSuffix(repo.Forge.Address(), ".git") + "/blob/" + work.Start + "/" + escaped
	if extension := strings.ToLower(path.Ext(name)); extension == ".md" || extension == ".rst" {
		address += "?plain=1" // the rendered page has no lines
	}
	address += fmt.Sprint("#L", place.First)
	if place.Last > place.First {
		address += fmt.Sprint("-L", place.Last)
	}
	return address
}
