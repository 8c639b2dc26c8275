package attest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/templates"
)

// subscriptionProvider is the proof's name for the provider of a Copilot subscription's models.
const subscriptionProvider = "GitHub Copilot subscription, not metered"

func (s Stage) statement(ctx context.Context, r *stage.Run, repo *clone.Repo, work job.Work) (proof.Statement, error) {
	found, err := evidence.Read(ctx, r.Blobs, work.Checked)
	if err != nil {
		return proof.Statement{}, err
	}
	first, err := r.RepoOf(ctx, r.Job.Work[0])
	if err != nil {
		return proof.Statement{}, err
	}
	target, observed := r.Thread.Targets[work.Target], r.Job.Observed
	m := proof.Statement{
		Evidence: found.Evidence, Measures: found.Measures, Repository: repo.String(),
		Job:    proof.Job{ID: r.Job.ID, Kind: string(r.Job.Kind), Profile: r.Job.Profile, Version: r.Settings.Version, Started: r.Job.Created, Finished: time.Now().UTC()},
		Base:   proof.Revision{Branch: cmp.Or(work.PullBase, target.Base), Commit: work.Base},
		Head:   proof.Revision{Commit: work.Proven()},
		Claims: proof.Claims{Title: r.Job.Claims.Title, Summary: r.Job.Claims.Summary},
		Policy: proof.Policy{Commit: work.PolicyCommit, Source: cmp.Or(repo.Policy.File, "detected")},
		Gates:  gates(r, first.Policy.Gates), Engine: observed.Engine, Context: observed.Context,
		Egress: slices.Clone(observed.Egress), Sandbox: observed.Sandbox, Credentials: observed.Credentials, Cleanup: observed.Cleanup,
	}
	if repo.Policy.Mended.By == policy.ByModel {
		m.Policy.Repaired = repo.Policy.RecipeFile()
	}
	if from := work.Organisation; from != nil {
		m.Policy.Organisation = from.Repo.String() + "@" + from.Commit
	}
	if by := r.Job.Automation; by != nil {
		m.Job.Automation = &proof.Automation{
			Name: by.Name, On: string(by.On), Repository: by.From.Repository, Commit: by.From.Commit, File: by.From.File, Line: by.From.Line,
		}
	}
	addBackend(&m, s.Traits())
	m.LeftOut = proof.LeftOut{Ignored: slices.Clone(work.Strays.Ignored), Litter: slices.Clone(work.Strays.Litter)}
	if work.Pushed != "" {
		m.Head.Branch = target.Branch
	}
	if m.Base.Tree, err = repo.Git.Tree(work.Base); err != nil {
		return m, err
	}
	if m.Head.Tree, err = repo.Git.Tree(work.Head); err != nil {
		return m, err
	}
	// The ledger is the thread's, and a job that called no model must not be credited with an earlier one's.
	if r.Job.AgentRan() {
		if m.Model, err = r.Store.Ledger(r.Job).Usage(ctx); err != nil {
			return m, err
		}
	}
	// The ledger names the last model to be called, which may be the reviewer's own.
	if critique := r.Job.Critique; critique != nil && critique.Used.Name == m.Model.Name {
		m.Model.Name = cmp.Or(critique.Before.Name, m.Model.Name)
	}
	if m.Model.Turns > 0 && r.Gateway != nil {
		m.Model.Provider = string(r.Gateway.Host())
	} else if m.Model.Turns > 0 && r.HasModel() {
		m.Model.Provider = subscriptionProvider
	}
	if err := addPeople(r, &m); err != nil {
		return m, err
	}
	addLimits(r, &m)
	return m, scrub(r, &m)
}

// addPeople records what was asked, answered and granted, and by whom.
func addPeople(r *stage.Run, m *proof.Statement) error {
	text, err := templates.Render("proof/request.txt.tmpl", r.Thread)
	m.Request = proof.Request{Requester: r.Job.Requester, URL: r.Thread.Request.URL, Text: r.Publishable(strings.TrimSpace(text))}
	for _, q := range r.Thread.Questions {
		m.Questions = append(m.Questions, proof.Question{
			Question: q.Text, Options: q.Options, Assumption: q.Assumption,
			Answer: r.Publishable(q.Answer), AnsweredBy: q.AnsweredBy, Assumed: q.Assumed,
		})
	}
	for _, v := range r.Thread.Shells {
		m.Visits = append(m.Visits, proof.Visit{By: v.By, Job: v.JobID, Started: v.Started, Ended: v.Seen, ChangedFiles: v.Changed})
	}
	m.Job.Undoes = r.Publishable(r.Job.Undo.What)
	m.Job.FromSnapshot = r.Job.From
	for _, g := range r.Job.Grants {
		grant := proof.Grant{Kind: string(g.Kind), Value: g.Host, By: g.By, At: g.At}
		if g.Kind == job.GrantBudget {
			grant.Value = fmt.Sprintf("$%.2f", g.USD)
		}
		m.Grants = append(m.Grants, grant)
	}
	return err
}

// addLimits says what the agent could not see.
func addLimits(r *stage.Run, m *proof.Statement) {
	if unseen := r.Thread.Request.Unseen(); unseen > 0 && !r.Job.Kind.Spec().ChecksOnly {
		m.NotProved = append(m.NotProved, fmt.Sprintf("%d of the request's images could not be fetched, and went unseen.", unseen))
	}
	if unread := r.Thread.Request.Unreadable; len(unread) > 0 && !r.Job.Kind.Spec().ChecksOnly {
		m.NotProved = append(m.NotProved, r.Publishable("What is linked or attached here was not read: "+strings.Join(unread, ", ")+"."))
	}
}

func gates(r *stage.Run, gates policy.Gates) []proof.Gate {
	observed := r.Job.Observed
	pick := func(condition bool, yes, no string) string {
		if condition {
			return yes
		}
		return no
	}
	left := observed.Cleanup.Workspaces > 0 || observed.Cleanup.Note != ""
	meantToKeep := !gates.DeleteAfterRun || r.Job.Attached
	probes := fmt.Sprintf("verified in %d %s", observed.EgressProbes, pick(observed.EgressProbes == 1, "sandbox", "sandboxes"))
	return []proof.Gate{
		{
			Name: string(policy.GateAllowCreate), On: gates.AllowCreate,
			Outcome: pick(r.Job.Attached, "the agent attached to a workspace that existed", "created its workspaces"),
		},
		{
			Name: string(policy.GateDeleteAfterRun), On: gates.DeleteAfterRun,
			Outcome: pick(left, pick(meantToKeep, "kept", "not seen to be deleted"), "deleted"),
		},
		{
			Name: string(policy.GateRequireVerifiedEgress), On: gates.RequireVerifiedEgress,
			Outcome: pick(observed.EgressProbes > 0, probes, "not probed"),
		},
		{
			// The operator may have closed it since the policy was pinned.
			Name: string(policy.GateAllowAgent), On: gates.AllowAgent && !r.Job.NoAgent,
			Outcome: pick(r.Job.AgentRan(), "the agent ran", "no model was called"),
		},
	}
}

// scrub takes secrets and the server's paths out of all that the statement quotes from a sandbox.
func scrub(r *stage.Run, m *proof.Statement) error {
	quoted := []*string{&m.Reason}
	for i := range m.Runs {
		quoted = append(quoted, &m.Runs[i].Detail)
	}
	for i := range m.Tests {
		quoted = append(quoted, &m.Tests[i].Name, &m.Tests[i].Note, &m.Tests[i].Failure)
	}
	for i := range m.Concerns {
		quoted = append(quoted, &m.Concerns[i].Text)
	}
	if m.Mutants != nil {
		for i := range m.Mutants.Survivors {
			quoted = append(quoted, &m.Mutants.Survivors[i].Was, &m.Mutants.Survivors[i].Now)
		}
	}
	if found := m.Reproduction; found != nil {
		quoted = append(quoted, &found.Patch, &found.Failure)
		for i := range found.Tests {
			quoted = append(quoted, &found.Tests[i])
		}
	}
	for i := range m.EditedTests {
		quoted = append(quoted, &m.EditedTests[i].Name)
	}
	for i := range m.Findings {
		quoted = append(quoted, &m.Findings[i].Message, &m.Findings[i].Rule, &m.Findings[i].File)
	}
	for i := range m.Toolchains {
		quoted = append(quoted, &m.Toolchains[i].Version, &m.Toolchains[i].Wanted)
	}
	for i := range m.Egress {
		quoted = append(quoted, &m.Egress[i].Host)
	}
	for i := range m.Expectations {
		quoted = append(quoted, &m.Expectations[i].Diff)
	}
	for _, list := range [][]string{m.NotProved, m.BaseFailures, m.LeftOut.Ignored, m.LeftOut.Litter} {
		for i := range list {
			quoted = append(quoted, &list[i])
		}
	}
	for _, text := range quoted {
		*text = r.Publishable(*text)
	}
	// The redactor alone is exact enough to run over every other field.
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	*m = proof.Statement{}
	err = json.Unmarshal(r.Published.Bytes(encoded), m)
	m.Request.SHA256 = fmt.Sprintf("%x", sha256.Sum256([]byte(m.Request.Text)))
	return err
}

// addBackend says in a proof where the commands ran. Settings may have changed since, so what was seen comes first.
func addBackend(m *proof.Statement, traits sandbox.Traits) {
	if m.Sandbox.Backend == "" {
		m.Sandbox.Backend = traits.Name
		m.Sandbox.Isolation = string(traits.Isolation)
	}
	if m.Sandbox.Isolation == string(sandbox.IsolationNone) {
		m.NotProved = append(m.NotProved, "Commands ran unconfined, with no isolation and unrestricted egress: "+
			"they could reach any host and the server's files, and so could have tampered with this proof.")
	}
}
