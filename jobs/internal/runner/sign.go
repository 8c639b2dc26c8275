package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/secrets"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/templates"
	"github.com/errand-bot/errand/templates/markdown"
)

// descriptionBytes leaves room below a filled-in template for the links to the issue and the proof.
const descriptionBytes = 15_000

// sign makes the proof of each head that was pushed, or that a report is about.
func (r *run) sign(ctx context.Context) error {
	works := slices.Clone(r.Job.Work)
	for i := range works {
		work := &works[i]
		if work.Checked == nil || work.Proof != "" || (work.Changed && work.Pushed == "") {
			continue
		}
		if err := r.signWork(ctx, work); err != nil {
			return err
		}
	}
	return r.advance(ctx, job.Deliver, func(record *job.Record) {
		record.Job.Work = works
		for _, work := range works {
			target := &record.Thread.Targets[work.Target]
			target.Description = cmp.Or(target.Description, work.Description)
		}
		if notes := record.Job.Claims.Notes; notes != nil {
			record.Thread.Notes = notes
		}
		claims, told := record.Job.Claims, record.Thread.Changes
		if record.Job.Outcome == job.Changed && claims.Title != "" && (len(told) == 0 || told[len(told)-1].Summary != claims.Summary) {
			record.Thread.Changes = append(told, job.Claims{Title: claims.Title, Summary: claims.Summary})
		}
		if undo := record.Job.Undo; undo != nil {
			record.Thread.Changes = append(told, job.Claims{Title: undo.What, UndoneBy: record.Job.Requester})
		}
	})
}

func (r *run) signWork(ctx context.Context, work *job.Work) error {
	s, err := r.site(ctx, *work)
	if err != nil {
		return err
	}
	manifest, err := r.manifest(ctx, s, *work)
	if err != nil {
		return err
	}
	files, err := blob.OpenFolder(ctx, r.Blobs, work.Checked.Evidence)
	if err != nil {
		return err
	}
	scanner := secrets.New(r.published)
	for name, open := range files {
		if strings.HasPrefix(name, "logs/") && !publishesLogs(s) {
			delete(files, name) // its hash stays in the manifest, and the log on the server
		} else {
			files[name] = masked(scanner, open)
		}
	}
	r.addScreenshots(ctx, &manifest, files)
	key, err := r.Key()
	if err != nil {
		return err
	}
	template, err := s.pullTemplate(work.PolicyCommit)
	if err != nil {
		return err
	}
	if template != "" && len(r.Thread.Changes) == 0 {
		work.Description = intake.KeepTemplate(template, markdown.Clip(descriptionBytes, r.Job.Claims.Description))
	}
	work.Proof = r.Job.Blob("proof")
	if len(r.Job.Work) > 1 {
		work.Proof = r.Job.Blob("proof-%d", work.Target+1)
	}
	work.Proof = r.ownKey(work.Proof)
	if err := blob.DeleteFolder(ctx, r.Blobs, work.Proof); err != nil {
		return err
	}
	return proof.Build(manifest, files, key, func(name string, content io.Reader) error {
		return r.Blobs.Put(ctx, work.Proof+"/"+name, content)
	})
}

// masked gives a file without its secrets.
func masked(scanner *secrets.Scanner, open proof.Source) proof.Source {
	return func() (io.ReadCloser, error) {
		content, err := open()
		if err != nil {
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{scanner.Masked(content), content}, nil
	}
}

func (r *run) manifest(ctx context.Context, s *site, work job.Work) (proof.Manifest, error) {
	var found findings
	if err := blob.ReadJSON(ctx, r.Blobs, work.Checked.Evidence+".json", &found); err != nil {
		return proof.Manifest{}, err
	}
	first, err := r.site(ctx, r.Job.Work[0])
	if err != nil {
		return proof.Manifest{}, err
	}
	target, observed := r.Thread.Targets[work.Target], r.Job.Observed
	m := proof.Manifest{
		Evidence: found.Evidence, Measures: found.Measures, Repository: s.repo.String(),
		Job:    proof.Job{ID: r.Job.ID, Kind: string(r.Job.Kind), Profile: r.Job.Profile, Version: r.Version, Started: r.Job.Created, Finished: time.Now().UTC()},
		Base:   proof.Revision{Branch: cmp.Or(work.PullBase, target.Base), Commit: work.Base},
		Head:   proof.Revision{Commit: work.Proven()},
		Claims: proof.Claims{Title: r.Job.Claims.Title, Summary: r.Job.Claims.Summary},
		Policy: proof.Policy{Commit: work.PolicyCommit, Source: cmp.Or(s.policy.File, "detected")},
		Gates:  r.gates(first.policy.Gates), Engine: observed.Engine,
		Egress: slices.Clone(observed.Egress), Sandbox: observed.Sandbox, Credentials: observed.Credentials, Cleanup: observed.Cleanup,
	}
	r.addBackend(&m)
	m.Context = observed.Context
	m.LeftOut = r.leftOut(work)
	if work.Pushed != "" {
		m.Head.Branch = target.Branch
	}
	if m.Base.Tree, err = s.git.Tree(work.Base); err != nil {
		return m, err
	}
	if m.Head.Tree, err = s.git.Tree(work.Head); err != nil {
		return m, err
	}
	// The ledger is the thread's, and a job that called no model must not be credited with an earlier one's.
	if r.Job.Spoke() {
		if m.Model, err = r.Store.Ledger(r.Job).Usage(ctx); err != nil {
			return m, err
		}
	}
	if m.Model.Turns > 0 && r.Gateway != nil {
		m.Model.Provider = string(r.Gateway.Host())
	} else if m.Model.Turns > 0 && r.hasModel() {
		m.Model.Provider = subscriptionProvider
	}
	if err := r.addPeople(&m); err != nil {
		return m, err
	}
	if err := r.addLimits(ctx, s, work, &m); err != nil {
		return m, err
	}
	return m, r.scrub(&m)
}

// addPeople records what was asked, answered and granted, and by whom.
func (r *run) addPeople(m *proof.Manifest) error {
	text, err := templates.Render("proof/request.txt.tmpl", r.Thread)
	m.Request = proof.Request{Requester: r.Job.Requester, URL: r.Thread.Request.URL, Text: r.publishable(strings.TrimSpace(text))}
	for _, q := range r.Thread.Questions {
		m.Questions = append(m.Questions, proof.Question{
			Question: q.Text, Options: q.Options, Assumption: q.Assumption,
			Answer: r.publishable(q.Answer), AnsweredBy: q.AnsweredBy, Assumed: q.Assumed,
		})
	}
	for _, v := range r.Thread.Visits {
		m.Visits = append(m.Visits, proof.Visit{By: v.By, Job: v.JobID, Started: v.Started, Ended: v.Seen, ChangedFiles: v.Changed})
	}
	if undo := r.Job.Undo; undo != nil {
		m.Job.Undoes = r.publishable(undo.What)
	}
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

// addLimits says what the agent and the checks could not see.
func (r *run) addLimits(ctx context.Context, s *site, work job.Work, m *proof.Manifest) error {
	features, err := s.git.Features(ctx, work.Head)
	if features.LFS {
		m.NotProved = append(m.NotProved, "Files in Git LFS were only pointers, for the agent and the checks alike.")
	}
	if len(features.Submodules) > 0 {
		m.NotProved = append(m.NotProved, "Submodules are not fetched, so these folders were empty: "+strings.Join(features.Submodules, ", ")+".")
	}
	if unseen := r.Thread.Request.Unseen(); unseen > 0 && r.Job.Kind != job.CheckOnly {
		m.NotProved = append(m.NotProved, fmt.Sprintf("%d of the request's images could not be fetched, and went unseen.", unseen))
	}
	return err
}

func (r *run) gates(gates policy.Gates) []proof.Gate {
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
			Outcome: pick(r.Job.Spoke(), "the agent ran", "no model was called"),
		},
	}
}

// scrub takes secrets and the server's paths out of all that the manifest quotes from a sandbox.
func (r *run) scrub(m *proof.Manifest) error {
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
	for i := range m.EditedTests {
		quoted = append(quoted, &m.EditedTests[i].Name)
	}
	for i := range m.Findings {
		quoted = append(quoted, &m.Findings[i].Message, &m.Findings[i].Rule, &m.Findings[i].File)
	}
	for i := range m.Toolchains {
		quoted = append(quoted, &m.Toolchains[i].Version)
	}
	for i := range m.Egress {
		quoted = append(quoted, &m.Egress[i].Host)
	}
	for i := range m.Expectations {
		quoted = append(quoted, &m.Expectations[i].Diff)
	}
	for _, list := range [][]string{m.NotProved, m.BaseFailures} {
		for i := range list {
			quoted = append(quoted, &list[i])
		}
	}
	for _, text := range quoted {
		*text = r.publishable(*text)
	}
	// The redactor alone is exact enough to run over every other field.
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	*m = proof.Manifest{}
	err = json.Unmarshal(r.published.Bytes(encoded), m)
	m.Request.SHA256 = fmt.Sprintf("%x", sha256.Sum256([]byte(m.Request.Text)))
	return err
}
