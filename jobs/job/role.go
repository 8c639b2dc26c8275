package job

// Role is the part that a model plays in a job. Each has a conversation of its own, and reads no other's.
type Role string

// Author is the role that makes the change, or writes the review that was asked for.
const Author Role = "author"

// SetupRepairer is the role that mends a detected set-up, and never sees the request.
const SetupRepairer Role = "set-up"

// Conversation returns the key of a role's saved conversation, or "" if it has yet to begin. The author's belongs to
// the thread, so that later jobs carry it on. Any other belongs to this job, and a retry begins it anew.
func (r *Record) Conversation(role Role) string {
	if role == Author {
		return r.Thread.Conversation
	}
	return r.Job.Conversations[role]
}

// SetConversation notes where a role's conversation is now saved.
func (r *Record) SetConversation(role Role, key string) {
	if role == Author {
		r.Thread.Conversation = key
		return
	}
	if r.Job.Conversations == nil {
		r.Job.Conversations = map[Role]string{}
	}
	r.Job.Conversations[role] = key
}
