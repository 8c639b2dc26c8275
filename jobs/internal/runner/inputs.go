package runner

import (
	"context"
	"errors"
	"fmt"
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
	maxImages    = 10
	maxDiffBytes = 150_000
)

// spoken are the kinds of input that hold a person's words.
var spoken = []job.InputKind{job.InputRequest, job.NoteOverheard, job.InputInstruction, job.InputAnswer, job.InputReview}

// fetchImages stores the request's screenshots. One that cannot be had is left without a blob, and reported as unseen.
func (r *run) fetchImages(ctx context.Context) ([]job.Image, error) {
	return r.fetchShown(ctx, r.Thread.Request.Images, func(job.Image) bool { return true })
}

// fetchShown returns the images with a blob for each that is wanted, as far as a model has room for them.
func (r *run) fetchShown(ctx context.Context, all []job.Image, wanted func(job.Image) bool) ([]job.Image, error) {
	images, tries, room := slices.Clone(all), 0, agent.MaxAllImagesBytes
	for _, image := range images {
		if image.Blob != "" {
			tries, room = tries+1, room-image.Bytes
		}
	}
	origin := r.Thread.Origin
	for i := range images {
		image := &images[i]
		if image.Blob != "" || !wanted(*image) || tries >= maxImages || origin.Repo.Local() || r.Job.Kind == job.CheckOnly {
			continue
		}
		tries++
		got, err := r.GitHub.For(origin.Repo).DownloadImage(ctx, github.ImageRef{URL: image.URL, Issue: origin.Number, CommentID: image.Comment})
		if err == nil && len(got.Data) > min(room, agent.MaxImageBytes) {
			err = errors.New("it is too large for the model")
		}
		if _, passes := github.Retry(err); passes && r.Job.Attempts < surpriseAttempts {
			return nil, err
		} else if err != nil {
			r.logf("the image %s goes unseen: %v", image.URL, err)
			continue
		}
		image.Blob, image.MediaType, image.Bytes = r.Job.Blob("images/%d", i), got.MediaType, len(got.Data)
		room -= image.Bytes
		if err := blob.Write(ctx, r.Blobs, image.Blob, got.Data); err != nil {
			return nil, err
		}
	}
	return images, nil
}

// imagesIn fetches the screenshots that came with an answer or an instruction.
func (r *run) imagesIn(ctx context.Context, known []job.Image, text string) ([]agent.Image, error) {
	shown := func(image job.Image) bool { return strings.Contains(text, image.URL) }
	if !slices.ContainsFunc(known, shown) {
		return nil, nil
	}
	fetched, err := r.fetchShown(ctx, known, shown)
	if err != nil {
		return nil, err
	}
	copy(known, fetched)
	// The list only grows, so any that came in the meantime are after these.
	err = r.update(ctx, func(record *job.Record) error { copy(record.Thread.Request.Images, fetched); return nil })
	if err != nil {
		return nil, err
	}
	return r.images(ctx, slices.DeleteFunc(fetched, func(image job.Image) bool { return !shown(image) }))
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
	// An agent that has finished, or is waiting, would take a note alone for its answer.
	if len(pending) > 0 || r.working.Load() {
		pending = slices.Concat(record.Thread.Untold, pending)
	}
	var inputs []agent.Input
	for _, in := range pending {
		text, err := templates.Render("prompts/input.md.tmpl", inputView{in, record.Thread.Request})
		if err != nil {
			return nil, err
		}
		input := agent.Input{ID: in.ID, Text: strings.TrimSpace(text), Report: !slices.Contains(spoken, in.Kind)}
		input.Aside = in.Kind == job.NoteOverheard
		if isRequest(in) {
			input.Images, err = r.images(ctx, record.Thread.Request.Images)
		} else {
			input.Images, err = r.imagesIn(ctx, record.Thread.Request.Images, in.Text)
		}
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

func (r *run) images(ctx context.Context, stored []job.Image) ([]agent.Image, error) {
	var images []agent.Image
	for _, image := range stored {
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
