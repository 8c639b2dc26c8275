// Package attachment fetches and stores the images that people put in a request, an answer or an instruction, and
// fetches the text files that they attach.
//
// An image that cannot be had never stops a job. It is left without a blob, and the agent and the proof say that it
// went unseen.
package attachment

import (
	"context"
	"errors"
	"slices"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
)

// maxImages is how many of a request's images are fetched.
const maxImages = 10

// Fetch returns the images with a blob for each that is wanted, as far as a model has room for them.
func Fetch(ctx context.Context, r *stage.Run, all []job.Image, wanted func(job.Image) bool) ([]job.Image, error) {
	images, tries, room := slices.Clone(all), 0, agent.MaxAllImagesBytes
	for _, image := range images {
		if image.Blob != "" {
			tries, room = tries+1, room-image.Bytes
		}
	}
	origin := r.Thread.Origin
	for i := range images {
		image := &images[i]
		if image.Blob != "" || !wanted(*image) || tries >= maxImages || origin.Number == 0 || r.Job.Kind.Spec().ChecksOnly {
			continue
		}
		tries++
		got, err := r.Forges.For(origin.Repo).DownloadImage(ctx, github.ImageRef{URL: image.URL, Issue: origin.Number, CommentID: image.Comment})
		if err == nil && len(got.Data) > min(room, agent.MaxImageBytes) {
			err = errors.New("it is too large for the model")
		}
		if _, passes := github.Retry(err); passes && r.Job.Attempts < failure.FewAttempts {
			return nil, err
		} else if err != nil {
			r.Logf("the image %s goes unseen: %v", image.URL, err)
			continue
		}
		image.Blob = r.Job.Blob("images/%d", i)
		image.MediaType = got.MediaType
		image.Bytes = len(got.Data)
		room -= image.Bytes
		if err := blob.Write(ctx, r.Blobs, image.Blob, got.Data); err != nil {
			return nil, err
		}
	}
	return images, nil
}

// Read returns those of the images that have been stored, as the model takes them.
func Read(ctx context.Context, r *stage.Run, stored []job.Image) ([]agent.Image, error) {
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
