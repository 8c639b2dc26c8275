package sandbox

import "time"

// Usage is the kernel's account of a command and of the children that it waited for. A process that it left running
// is not counted.
type Usage struct {
	CPU time.Duration `json:"cpu"`
	// PeakMemory is the most that any one process held, in bytes. A process starts as a copy of the guest, so it is
	// never less than the guest's own size.
	PeakMemory int64 `json:"peak_memory"`
}

// Add returns the usage of both together.
func (u Usage) Add(other Usage) Usage {
	return Usage{CPU: u.CPU + other.CPU, PeakMemory: max(u.PeakMemory, other.PeakMemory)}
}
