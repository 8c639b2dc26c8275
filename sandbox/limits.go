package sandbox

// Limits bound a whole sandbox. Zero means no limit.
type Limits struct {
	MemoryBytes int64
	Processes   int // threads count too
	CPUs        float64
	DiskBytes   int64
}

// HeldBy describes each of the limits that is set, as enforced by one mechanism.
func (l Limits) HeldBy(by Mechanism) (held []HeldLimit) {
	values := []float64{float64(l.MemoryBytes), float64(l.Processes), l.CPUs, float64(l.DiskBytes)}
	for i, resource := range []Resource{Memory, Processes, CPU, Disk} {
		if values[i] > 0 {
			held = append(held, HeldLimit{Resource: resource, Value: values[i], By: by})
		}
	}
	return held
}

// Resource names something that is limited.
type Resource string

// The resources of Limits.
const (
	Memory    Resource = "memory"
	Processes Resource = "processes"
	CPU       Resource = "cpu"
	Disk      Resource = "disk"
)

// Mechanism says how a limit is enforced.
type Mechanism string

// The ways to enforce a limit.
const (
	ByCgroup  Mechanism = "cgroup"
	ByRlimit  Mechanism = "rlimit"
	ByPolling Mechanism = "polling"
	ByMachine Mechanism = "machine size"
	NotHeld   Mechanism = "not held"
)

// Held reports how a sandbox is contained.
type Held struct {
	Seccomp    bool
	NoNewPrivs bool
	// Limits has an entry for each limit that the Spec set.
	Limits []HeldLimit
}

// HeldLimit is one limit as it is enforced.
type HeldLimit struct {
	Resource Resource
	Value    float64 // bytes, processes or cores
	By       Mechanism
	// Hits counts how often a cgroup has killed or refused a process for this limit.
	Hits int
}

// Limit returns the entry for a resource; one without a limit is NotHeld.
func (h Held) Limit(resource Resource) HeldLimit {
	for _, limit := range h.Limits {
		if limit.Resource == resource {
			return limit
		}
	}
	return HeldLimit{Resource: resource, By: NotHeld}
}

// reachedSince names a limit that was hit after the earlier report.
func (h Held) reachedSince(earlier Held) Resource {
	for _, resource := range []Resource{Memory, Processes} {
		if h.Limit(resource).Hits > earlier.Limit(resource).Hits {
			return resource
		}
	}
	return ""
}
