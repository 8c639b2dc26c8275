package provision

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// maxEgressRows keeps a command that tries endless hosts from growing the job's record. The rest are counted together.
const maxEgressRows = 200

// observer gathers what the sandboxes did until the next save.
type observer struct {
	mu     sync.Mutex
	egress []proof.Egress
	probes int           // of the factory's count, those already saved
	cpu    time.Duration // likewise
}

func (o *observer) decide(purpose string, d egress.Decision) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.egress = tally(o.egress, proof.Egress{For: purpose, Host: d.Pattern(), Allowed: d.Allowed, Reason: string(d.Reason), Count: 1})
}

func tally(rows []proof.Egress, row proof.Egress) []proof.Egress {
	find := func() int {
		return slices.IndexFunc(rows, func(r proof.Egress) bool { r.Count = row.Count; return r == row })
	}
	if find() < 0 && len(rows) >= maxEgressRows {
		row.For = "any"
		row.Host = "(other hosts)"
		row.Reason = ""
	}
	i := find()
	if i < 0 {
		return append(rows, row)
	}
	rows[i].Count += row.Count
	return rows
}

// addTo adds what is unsaved to a job's observations. Call saved once they are stored.
func (o *observer) addTo(observed *job.Observed, workspaces *workspace.Factory, backend sandbox.Backend) (saved func()) {
	if workspaces == nil {
		return func() {}
	}
	o.mu.Lock()
	rows := slices.Clone(o.egress)
	o.mu.Unlock()
	for _, row := range rows {
		observed.Egress = tally(observed.Egress, row)
	}

	record := workspaces.Record()
	observed.PrivateRegistry = observed.PrivateRegistry || record.PrivateRegistry
	observed.EgressProbes += record.EgressVerified - o.probes
	observed.Used = observed.Used.Add(sandbox.Usage{CPU: record.Used.CPU - o.cpu, PeakMemory: record.Used.PeakMemory})
	if len(record.Held.Limits) > 0 || record.Held.Seccomp {
		observed.Credentials = append(observed.Credentials, backend.Traits().Credentials...)
		observed.Sandbox = describeSandbox(backend.Traits(), record.Held)
	}
	observed.Credentials = slices.Compact(slices.Sorted(slices.Values(append(observed.Credentials, record.Secrets...))))
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.probes = record.EgressVerified
		o.cpu = record.Used.CPU
		for i, row := range rows {
			o.egress[i].Count -= row.Count
		}
		o.egress = slices.DeleteFunc(o.egress, func(row proof.Egress) bool { return row.Count == 0 })
	}
}

func describeSandbox(traits sandbox.Traits, held sandbox.Held) proof.Sandbox {
	described := proof.Sandbox{Backend: traits.Name, Isolation: string(traits.Isolation), Image: traits.Image, Seccomp: held.Seccomp}
	for _, limit := range held.Limits {
		value := strconv.FormatFloat(limit.Value, 'f', -1, 64)
		if limit.Resource == sandbox.Memory || limit.Resource == sandbox.Disk {
			value = fmt.Sprintf("%.0f MiB", limit.Value/(1<<20))
		}
		described.Limits = append(described.Limits, proof.Limit{Resource: string(limit.Resource), Value: value, HeldBy: string(limit.By)})
	}
	return described
}
