package runner

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates"
	"github.com/errand-bot/errand/templates/markdown"
)

const (
	maxImages     = 10
	maxDiffBytes  = 150_000
	maxGuideBytes = 64_000
)

// fetchImages stores the request's screenshots. One that cannot be had is left without a blob, and reported as unseen.
func (r *run) fetchImages(ctx context.Context) ([]job.Image, error) {
	images, origin := slices.Clone(r.Thread.Request.Images), r.Thread.Origin
	for i := range images[:min(len(images), maxImages)] {
		image := &images[i]
		if image.Blob != "" || origin.Repo.Local() || r.Job.Kind == job.CheckOnly {
			continue
		}
		got, err := r.GitHub.For(origin.Repo).DownloadImage(ctx, github.ImageRef{URL: image.URL, Issue: origin.Number, CommentID: image.Comment})
		if _, passes := github.Retry(err); passes && r.Job.Attempts < surpriseAttempts {
			return nil, err
		} else if err != nil {
			r.logf("the image %s goes unseen: %v", image.URL, err)
			continue
		}
		image.Blob, image.MediaType = r.Job.Blob("images/%d", i), got.MediaType
		if err := blob.Write(ctx, r.Blobs, image.Blob, got.Data); err != nil {
			return nil, err
		}
	}
	return images, nil
}

func (r *run) diffForReview(ctx context.Context, work job.Work) (string, error) {
	if r.Job.Kind != job.Review {
		return "", nil
	}
	patch, err := r.sites[work.Target].git.Patch(ctx, work.Base, work.Head)
	return fmt.Sprintf("git diff %s %s\n\n%s", work.Base, work.Head, markdown.Clip(maxDiffBytes, patch)), err
}

// inputs returns what the agent has not yet taken in, in the words of the prompts.
func (r *run) inputs(ctx context.Context) ([]agent.Input, error) {
	// People may have spoken since the last save.
	record, err := r.Store.Job(ctx, r.Job.ID)
	if err != nil {
		return nil, err
	}
	pending := slices.DeleteFunc(record.Job.Inputs, func(in job.Input) bool { return in.Taken })
	isRequest := func(in job.Input) bool { return in.Kind == job.InputRequest }
	if record.Thread.Conversation == "" && !slices.ContainsFunc(pending, isRequest) {
		pending = slices.Insert(pending, 0, job.Input{ID: record.Job.ID + "-request", Kind: job.InputRequest})
	}
	var inputs []agent.Input
	for _, in := range pending {
		text, err := templates.Render("prompts/input.md.tmpl", inputView{in, record.Thread.Request})
		if err != nil {
			return nil, err
		}
		input := agent.Input{ID: in.ID, Text: strings.TrimSpace(text)}
		if isRequest(in) {
			if input.Images, err = r.images(ctx); err != nil {
				return nil, err
			}
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

func (r *run) images(ctx context.Context) ([]agent.Image, error) {
	var images []agent.Image
	for _, image := range r.Thread.Request.Images {
		if image.Blob != "" {
			data, err := blob.Read(ctx, r.Blobs, image.Blob)
			if err != nil {
				return nil, err
			}
			images = append(images, agent.Image{MediaType: image.MediaType, Data: data})
		}
	}
	return images, nil
}

// inputView is the data of prompts/input.md.tmpl.
type inputView struct {
	job.Input
	Request job.Request
}

// Untrusted marks text that the model must take as data.
func (inputView) Untrusted(text string) string { return agent.Untrusted(text) }

// Said gives a remark's text, marked unless its author has write access.
func (inputView) Said(remark job.Remark, text string) string {
	if remark.Trusted {
		return text
	}
	return agent.Untrusted(text)
}

// readGuide returns the first of the named files that the tree has, in any letter case, or "".
func readGuide(tree fs.FS, names ...string) string {
	for _, name := range names {
		entries, _ := fs.ReadDir(tree, path.Dir(name))
		for _, entry := range entries {
			if !strings.EqualFold(entry.Name(), path.Base(name)) {
				continue
			}
			if content, err := fs.ReadFile(tree, path.Join(path.Dir(name), entry.Name())); err == nil {
				return markdown.Clip(maxGuideBytes, string(content))
			}
		}
	}
	return ""
}

// pullTemplate returns the repository's pull request template, from wherever GitHub looks for it.
func (s *site) pullTemplate(commit string) (string, error) {
	tree, err := s.git.FS(commit)
	if err != nil || s.repo.Local() {
		return "", err
	}
	const name = "pull_request_template.md"
	return readGuide(tree, ".github/"+name, name, "docs/"+name), nil
}
