package discussion

import (
	"slices"

	"github.com/errand-bot/errand/jobs/job"
)

// threadBytes bounds the remarks that are read at one place, and diffBytes the diffs that their threads are about.
const threadBytes, diffBytes = 200_000, 60_000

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

// keep returns those of some remarks, oldest first, for which there is room, and counts the rest.
func (r *Reader) keep(all []job.Said) (kept []job.Said) {
	var newestFirst []job.Remark
	for _, said := range slices.Backward(all) {
		newestFirst = append(newestFirst, said.Remark)
	}
	fits := fitting(newestFirst)
	for i, said := range all {
		if fits[len(all)-1-i] {
			kept = append(kept, said)
		} else {
			r.LeftOut.Add(job.Omission{What: job.UnreadOld, In: job.InComment, Count: 1})
		}
	}
	return kept
}

// fit drops the remarks for which there is no room, and then the diffs of the threads for which there is none.
func (r *Reader) fit(d *job.Discussion) {
	all := d.All()
	slices.SortStableFunc(all, oldestFirst)
	kept := map[int64]bool{}
	for _, said := range r.keep(all) {
		kept[said.ID] = true
	}
	dropped := func(said job.Said) bool { return !kept[said.ID] }
	d.Said = slices.DeleteFunc(d.Said, dropped)
	room := diffBytes
	for i := range slices.Backward(d.Threads) {
		thread := &d.Threads[i]
		thread.Said = slices.DeleteFunc(thread.Said, dropped)
		room -= len(thread.Diff)
		if room < 0 {
			thread.Diff = ""
		}
	}
	d.Threads = slices.DeleteFunc(d.Threads, func(thread job.InlineThread) bool { return len(thread.Said) == 0 })
	d.Omitted = len(all) - len(d.All())
}
