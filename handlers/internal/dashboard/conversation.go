package dashboard

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
)

type conversationTab struct {
	// Messages are those from the one with the index From on. A live page asks only for the last few.
	Messages []jobs.Message
	From     int
}

// Conversation shows what the agent was told, and what it said and did.
func (d *Dashboard) Conversation(req *Request) error {
	from, err := strconv.Atoi(cmp.Or(req.FormValue("from"), "0"))
	if err != nil || from < 0 {
		return &problem{http.StatusBadRequest, "The offset is not a number of messages. Open the conversation from its tab."}
	}
	return d.showJob(req, "conversation", func(view jobView) (any, error) {
		all, err := req.client.Conversation(req.Context(), view.Job.ID)
		if from >= len(all) {
			from = 0 // it has been shortened since
		}
		return conversationTab{all[from:], from}, err
	})
}

// said stands for the conversation as it was last saved, without telling where that is stored.
func said(thread *job.Thread) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(thread.Conversation)))
}
