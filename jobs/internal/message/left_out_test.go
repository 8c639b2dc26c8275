package message

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/hidden"
	"github.com/errand-bot/errand/jobs/job"
)

func TestWhatWasLeftOut(t *testing.T) {
	routine := job.Omissions{
		{What: job.Unread(hidden.Comment), In: job.InPost, Count: 1},
		{What: job.Unread(hidden.Attribute), In: job.InComment, Count: 2},
	}
	notable := job.Omissions{
		{What: job.Unread(hidden.Invisible), In: job.InPost, Count: 1},
		{What: job.Unread(hidden.Markup), In: job.InReview, Count: 2},
		{What: job.Unread(hidden.Intricate), In: job.InComment, Count: 1},
		{What: job.Unread(hidden.KeptTag), In: job.InPost, Count: 1},
		{What: job.UnreadMail, In: job.InComment, Count: 1},
		{What: job.UnreadCollapsed, In: job.InComment, Count: 1},
		{What: job.UnreadOld, In: job.InComment, Count: 12},
		{What: job.UnreadEdited, In: job.InReview, Count: 1},
	}
	files := job.Omissions{
		{What: job.UnreadEncoding, In: job.InInstructions, Count: 1},
		{What: job.UnreadEnd, In: job.InTemplate, Count: 1},
	}
	for name, omissions := range map[string]job.Omissions{"routine": routine, "notable": notable, "files": files} {
		text, err := Status(record(func(r *job.Record) { r.LeaveOut(omissions) }))
		golden(t, "status-left-out-"+name, text, err)
	}
	aside := job.Omissions{{What: job.UnreadAside, In: job.InComment, Count: 1}}
	text, err := Notice(job.Notice{Topic: job.AboutRemembered, Subject: "abcdefgh2345", LeftOut: aside}, nil)
	golden(t, "remembered-in-part", text, err)
}

func TestTheMaintainerReadsTheTagsThatTheAgentGets(t *testing.T) {
	kept := job.Unread(hidden.KeptTag)
	omissions := job.Omissions{{What: kept, In: job.InPost, Count: 1, Quote: "<path to file> <tell @someone>"}}
	text, err := Status(record(func(r *job.Record) { r.LeaveOut(omissions) }))
	require.NoError(t, err)
	assert.Contains(t, text, "in the opening post, which GitHub does not display:** `<path to file> <tell @\u200bsomeone>`\n")

	for i := range 5000 {
		omissions.Add(job.Omission{What: kept, In: job.InComment, Count: 1, Quote: fmt.Sprintf("<one of many %d>", i)})
	}
	text, err = Status(record(func(r *job.Record) { r.LeaveOut(omissions) }))
	require.NoError(t, err)
	assert.Contains(t, text, "There are more than fit here")
	assert.Less(t, len(text), 2*job.MaxQuoteBytes)
}
