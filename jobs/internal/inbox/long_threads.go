package inbox

import "github.com/errand-bot/errand/jobs/job"

// threadBytes bounds the comments in a request.
const threadBytes = 200_000

// fitting says which of a thread's comments, given newest first, there is room for. Maintainers' have the room first,
// so that nobody else can crowd them out.
func fitting(remarks []job.Remark) []bool {
	fits, room := make([]bool, len(remarks)), threadBytes
	for _, trusted := range []bool{true, false} {
		for i, remark := range remarks {
			if remark.Trusted != trusted {
				continue
			}
			if len(remark.Text) > room {
				break // an older comment may be what this one corrects
			}
			fits[i] = true
			room -= len(remark.Text)
		}
	}
	return fits
}
