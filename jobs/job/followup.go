package job

import "slices"

// FromEarlierJob is the source of a follow-up job's workspace, which starts from what has been pushed.
const FromEarlierJob Source = "earlier_job"

// Predecessor returns the job whose snapshot has what the agent last left in its sandbox, if the thread's newest job
// carries that conversation on. Otherwise it returns nil.
func (h History) Predecessor() *Job {
	if h.Thread.Conversation == "" || len(h.Jobs) == 0 {
		return nil
	}
	retried := map[string]bool{}
	for _, one := range h.Jobs {
		retried[one.RetryOf] = true
	}
	for _, one := range slices.Backward(h.Jobs[:len(h.Jobs)-1]) {
		switch {
		case retried[one.ID] || !one.AgentRan():
		case one.State != Succeeded || one.WorkRemoved: // the conversation began anew after it
			return nil
		case one.LastArchive().Key != "":
			return one
		}
	}
	return nil
}

// MayInheritHome reports whether a job may be given the home folder that an earlier one left. Under another profile the
// agent has other credentials and other ways out, and a fork's code is a stranger's.
func (j *Job) MayInheritHome(earlier *Job) bool {
	ownsHome := func(one *Job) bool {
		return !one.Attached && one.Shared == "" && !slices.ContainsFunc(one.Work, func(w Work) bool { return w.Fork })
	}
	return j.Profile == earlier.Profile && ownsHome(j) && ownsHome(earlier)
}

// FollowOnInPlace notes, for the agent and for people, that a follow-up job works in a workspace that others use too.
func (r *Record) FollowOnInPlace() {
	restored := r.followingOn()
	restored.Lost = append(restored.Lost, "whatever others have since changed of the home folder and the ignored files")
	r.tellRestored(restored)
}

func (r *Record) followingOn() Restoration {
	return Restoration{
		At: r.Now, From: FromEarlierJob, Survived: []string{"files that git does not ignore", "the branch's commits"},
		Lost: []string{"running processes", "temporary files (/tmp)"},
	}
}

// FollowOn notes, for the agent and for people, what a follow-up job's new workspace has of the earlier ones. Home is the
// job whose home folder it was given, or nil. Unsaved says what that job's snapshot lacks.
func (r *Record) FollowOn(home *Job, unsaved []string) {
	restored := r.followingOn()
	restored.Lost = append(restored.Lost, "ignored files, but for what set-up makes", "other branches and the stash")
	if home == nil {
		restored.Lost = append(restored.Lost, "the home folder and all that was installed there, but for what set-up makes")
	} else {
		restored.Snapshot = home.LastSnapshot().ID
		restored.Survived = append(restored.Survived, "the home folder")
		restored.Lost = slices.Concat(restored.Lost, home.LastArchive().lacks(), unsaved)
		// What that job could read may show in these files.
		seen := &r.Job.Observed
		seen.Credentials = slices.Compact(slices.Sorted(slices.Values(slices.Concat(seen.Credentials, home.Observed.Credentials))))
		seen.PrivateRegistry = seen.PrivateRegistry || home.Observed.PrivateRegistry
		r.Audit("", "restored", restored.Summary())
	}
	r.tellRestored(restored)
}
