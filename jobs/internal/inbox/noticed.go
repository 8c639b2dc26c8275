package inbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// subject is an issue or a pull request on which automations may start. Pull is zero for an issue.
type subject struct {
	github.Issue
	pull github.Pull
}

// noticed starts the automations that an issue or a pull request calls for, as it is now.
func (h *handler) noticed(ctx context.Context) error {
	now, err := h.refresh(ctx)
	entries := now.Active(job.OnIssue)
	if h.Place.Pull {
		entries = slices.DeleteFunc(now.Active(job.OnPullRequest, job.OnCIFailure), job.Entry.WatchesMainline)
	}
	if len(entries) == 0 {
		return err
	}
	// Checks come first, since they wait for no other job.
	slices.SortStableFunc(entries, func(a, b job.Entry) int {
		rank := map[bool]int{false: 1}
		return cmp.Compare(rank[a.Do.Spec().ChecksOnly], rank[b.Do.Spec().ChecksOnly])
	})
	return h.consider(ctx, entries)
}

func (h *handler) consider(ctx context.Context, entries []job.Entry) error {
	about, err := h.readSubject(ctx, entries[0].On != job.OnIssue)
	if github.IsSurelyGone(err) {
		about.Open = false
	} else if err != nil {
		return err
	}
	if about.Open && about.IsPull {
		if err := h.followHead(ctx, about.pull); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		if err := h.noteSkip(ctx, entry, h.startFor(ctx, about, entry)); err != nil {
			return err
		}
	}
	return nil
}

func (h *handler) readSubject(ctx context.Context, isPull bool) (about subject, err error) {
	if !isPull {
		about.Issue, err = h.repo.Issue(ctx, h.Place.Number)
		about.Open = about.Open && !about.IsPull
		return about, err
	}
	h.Place.Pull = true
	about.pull, err = h.repo.Pull(ctx, h.Place.Number)
	about.Issue = about.pull.Conversation()
	return about, err
}

// followHead cancels the jobs for a pull request's earlier heads. It looks again while GitHub may be showing one of those.
func (h *handler) followHead(ctx context.Context, pull github.Pull) error {
	if h.Commit != "" && h.Commit != pull.Head.SHA && h.Tries < headLooks {
		again := h.Activity
		again.Key += "+"
		again.Tries++
		again.Due = time.Now().Add(retry.Pause(again.Tries))
		if err := h.Store.Do(ctx, func(tx *store.Tx) error { return tx.Receive(again) }); err != nil {
			return err
		}
	}
	return h.cancelRuns(ctx, job.Superseded, func(run *job.Job) bool { return run.Automation.Commit != pull.Head.SHA })
}

// passOver is for what an automation was never meant for. Only someone who asked for a run needs to hear of that.
func (h *handler) passOver(why string) error {
	if !h.askedByHand() {
		return nil
	}
	return skipped(fmt.Sprintf("#%d %s", h.Place.Number, why))
}

func (h *handler) startFor(ctx context.Context, about subject, entry job.Entry) error {
	if !about.Open {
		return h.passOver("is not an open " + map[bool]string{true: "issue", false: "pull request"}[entry.On == job.OnIssue])
	}
	if !h.askedByHand() && !h.calledFor(about, entry) {
		return nil
	}
	// What Errand writes starts nothing, so automations cannot set each other off.
	for _, who := range []github.User{about.Author, {Login: h.Sender.Login, Bot: h.Sender.Bot && h.Label != ""}} {
		if own, err := h.repo.IsApp(ctx, who); err != nil {
			return err
		} else if own {
			return h.passOver("is Errand's own")
		}
	}
	occasion := fmt.Sprintf("#%d %s %s", about.Number, about.pull.Head.SHA, about.pull.Base.Name)
	one := h.newRun(entry, strings.TrimSpace(occasion), about.pull.Head.SHA)
	if had, err := h.hasRun(ctx, one); had || err != nil {
		return err
	}
	if entry.On == job.OnCIFailure {
		failures, err := h.failuresOf(ctx, about.pull.Head.SHA, nil, about.pull.Base.SHA)
		one.inputs = append(one.inputs, redCI(failures)...)
		if err != nil || len(one.inputs) == 1 {
			return cmp.Or(err, h.passOver("has no failure of its own"))
		}
		if about.pull.Fork {
			return skipped(fmt.Sprintf("#%d comes from a fork, where Errand cannot propose a change", about.Number))
		}
	}
	if admitted, err := h.admit(ctx, about, &one); !admitted {
		return err
	}
	if err := h.readUnasked(ctx, about, &one); err != nil {
		return err
	}
	return h.automate(ctx, one)
}

// calledFor reports whether the activity is of the sort that an automation is for.
func (h *handler) calledFor(about subject, entry job.Entry) bool {
	_, asked := askedKind(about.Labels)
	switch {
	case !entry.Wants(about.Labels...):
		return false
	case entry.On == job.OnIssue: // An old issue is news only when it gets the label that is waited for.
		return !asked && (h.Label == "" || len(entry.Labels) > 0 && entry.Wants(h.Label))
	case entry.On == job.OnCIFailure:
		return entry.Lists(about.Author.Login)
	}
	return entry.Do.Spec().ChecksOnly || !about.pull.Draft && !asked
}

// admit decides whether an automation may act, unasked, on an author's code and text.
func (h *handler) admit(ctx context.Context, about subject, one *run) (bool, error) {
	writes, err := h.canWrite(ctx, about.Author.Login)
	if err != nil {
		return false, err
	}
	if !writes && !one.Lists(about.Author.Login) {
		return false, h.passOver("is by someone who has no write access, and whom the automation does not list")
	}
	// GitHub lets people add labels who may not ask for a change.
	if h.Label != "" && !h.Sender.Bot && one.Do.Changes() && h.Sender.Login != about.Author.Login {
		if can, err := h.canWrite(ctx, h.Sender.Login); err != nil {
			return false, err
		} else if !can {
			return false, skipped(fmt.Sprintf("#%d was labelled by someone who has no write access", about.Number))
		}
	}
	if writes {
		one.by.Maintainer = about.Author.Login
	}
	// Anyone can open a pull request from another's fork. A bot's branch in the repository shows that it may push there.
	vouched := writes || about.Author.Bot && about.IsPull && !about.pull.Fork
	if vouched && about.pull.Fork {
		vouched, err = h.canWrite(ctx, about.pull.HeadOwner)
	}
	one.by.Outsider = !vouched
	consents := slices.ContainsFunc(h.OutsiderAutomations, func(name string) bool { return strings.EqualFold(name, h.Place.Repo.String()) })
	if err == nil && !vouched && !consents {
		err = skipped(fmt.Sprintf("#%d has an outsider's code or text, and the operator has not named %s in outsider_automations", about.Number, h.Place.Repo))
	}
	return err == nil, err
}

// readUnasked reads the request as it is now. Nobody has vouched for what outsiders added, so that takes the same consent.
func (h *handler) readUnasked(ctx context.Context, about subject, one *run) (err error) {
	reader := *h
	reader.At = time.Now()
	reader.Issue = &job.Post{Title: about.Title, Body: about.Body}
	reader.maintainersOnly = !one.by.Outsider
	instruction := one.Prompt
	if one.Do.Answers() && instruction != "" {
		one.inputs = append(one.inputs, job.Input{Kind: job.InputQuestion, By: one.Requester(), Text: instruction})
		instruction = ""
	}
	one.request, err = reader.readRequest(ctx, about.Issue, instruction)
	one.request.Repositories = nil // An automation has no authority elsewhere.
	one.request.Environment = ""
	return err
}
