package agent

import (
	"bytes"
	"image"
	_ "image/gif" // the three register their decoders
	_ "image/jpeg"
	_ "image/png"
	"slices"
)

// Providers take 5 MB of base64 an image and 32 MB a request, and every request repeats the images.
const (
	MaxImageBytes     = 3_700_000
	MaxAllImagesBytes = 15_000_000
	maxImages         = 20
	maxImageSide      = 8000 // pixels
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// acceptable reports whether a provider takes the image by itself. One that it refuses would cost all the others.
func (i Image) acceptable() bool {
	size, _, _ := image.DecodeConfig(bytes.NewReader(i.Data)) // zero if it cannot be told
	return slices.Contains(imageTypes, i.MediaType) && len(i.Data) <= MaxImageBytes && max(size.Width, size.Height) <= maxImageSide
}

// images returns those that the model is shown, from people and from tools.
func (s *state) images() []Image {
	var all []Image
	for _, t := range s.visible() {
		all = append(all, t.Images...)
		for _, c := range t.Calls {
			all = append(all, c.Images...)
		}
	}
	return all
}

func fitTogether(images []Image) bool {
	size := 0
	for _, i := range images {
		size += len(i.Data)
	}
	return len(images) <= maxImages && size <= MaxAllImagesBytes
}

// fitImages reports whether further images fit. If need be it removes those that tools returned in earlier turns,
// all at once, since each change to the past costs the cache.
func (s *state) fitImages(added ...Image) bool {
	if fitTogether(append(s.images(), added...)) {
		return true
	}
	if removeCallImages(s.Turns[:max(0, len(s.Turns)-1)], imageRemoved) {
		s.rewritten()
	}
	return fitTogether(append(s.images(), added...))
}

// setReply stores the result of a call in the last turn.
func (s *state) setReply(c *call, reply Reply) {
	c.Result = reply.Text
	c.Public = reply.Public
	for _, image := range reply.Images {
		if s.fitImages(image) {
			c.Images = append(c.Images, image)
		} else {
			c.Result += "\n\n" + imageLeftOut
		}
	}
}

func removeCallImages(turns []turn, remark string) (removed bool) {
	for _, t := range turns {
		for i := range t.Calls {
			if c := &t.Calls[i]; len(c.Images) > 0 {
				c.Result += "\n\n" + remark
				c.Images = nil
				removed = true
			}
		}
	}
	return removed
}

// dropImages is for a model that cannot take the images. It reports whether there were any.
func (s *state) dropImages() bool {
	dropped := removeCallImages(s.Turns, imageLeftOut)
	for i := range s.Turns {
		if t := &s.Turns[i]; len(t.Images) > 0 {
			t.Text += "\n\n" + imageLeftOut
			t.Images = nil
			dropped = true
		}
	}
	if dropped {
		s.rewritten()
	}
	return dropped
}
