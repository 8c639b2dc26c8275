package job

import "slices"

// AboutPutOff answers words that wait for the live job to end.
const AboutPutOff Topic = "put_off"

// maxPutOff bounds what can pile up behind a job that waits for days.
const maxPutOff = 20

// PutOff keeps a comment or a review that the live job is of the wrong kind for, such as a question during a change. The
// inbox gets it again when that job has ended, so it starts what it would have started then. It reports whether there was room.
func (r *Record) PutOff(said Activity) bool {
	if len(r.Job.PutOff) >= maxPutOff {
		return false
	}
	r.Job.PutOff = append(slices.Clip(r.Job.PutOff), said)
	r.Audit(said.Sender.Login, "put off", "until the job has ended")
	if !r.Live() {
		r.takeUp()
	}
	return true
}

// takeUp hands what was put off back to the inbox. Whoever cancels a job wants no other to start in its place.
func (r *Record) takeUp() {
	if r.Job.State != Cancelled {
		for _, said := range r.Job.PutOff {
			said.Key = r.Job.nextKey("again")
			r.Activities = append(r.Activities, said)
		}
	}
	r.Job.PutOff = nil
}
