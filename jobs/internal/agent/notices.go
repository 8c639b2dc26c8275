package agent

// The fixed sentences in which the loop speaks of the conversation itself.
const (
	replyFollows  = "Received. The reply is in the next message."
	garbled       = "Your reply could not be read, so none of it was carried out. Call one tool, with a JSON object as its arguments."
	resultClipped = "This result is cut to fit your context. Ask for a smaller part if you need more.\n%s"
	limitNear     = "A note from Errand: this job is nearing its limit. What is left of its %s. " +
		"Do what matters most, and leave enough to call finish."
	limitAtHand = "A note from Errand: this job is about to be stopped. What is left of its %s. " +
		"Leave the files in working order and call finish now, saying what is done and what is not."
	limitsRenewed = "A note from Errand: the limits have been renewed, so the earlier warning no longer holds."
)
