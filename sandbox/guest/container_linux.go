package guest

import (
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/sandbox"
)

// A container engine shows a container its own cgroup, and tells the server nothing of what happens in it.
var cgroupEvents = []struct {
	resource sandbox.Resource
	file     string
	event    string
}{
	{sandbox.Memory, "memory.events", "oom_kill"},
	{sandbox.Memory, "memory/memory.oom_control", "oom_kill"},
	{sandbox.Processes, "pids.events", "max"},
	{sandbox.Processes, "pids/pids.events", "max"},
}

// cgroupHits counts how often the cgroup has killed or refused a process. It is empty where none is shown.
type cgroupHits map[sandbox.Resource]int

func countCgroupHits() cgroupHits {
	hits := cgroupHits{}
	if os.Getpid() != 1 {
		return hits
	}
	for _, source := range cgroupEvents {
		text, _ := os.ReadFile("/sys/fs/cgroup/" + source.file)
		for line := range strings.Lines(string(text)) {
			if count, ok := strings.CutPrefix(strings.TrimSpace(line), source.event+" "); ok {
				hits[source.resource], _ = strconv.Atoi(count)
			}
		}
	}
	return hits
}

// reachedSince names a limit that has been hit since they were counted, or is "".
func (h cgroupHits) reachedSince() sandbox.Resource {
	now := countCgroupHits()
	for _, resource := range []sandbox.Resource{sandbox.Memory, sandbox.Processes} {
		if now[resource] > h[resource] {
			return resource
		}
	}
	return ""
}

// onlyLoopback reports whether the sandbox was seen to have no other network interface that is up.
func onlyLoopback() bool {
	interfaces, err := net.Interfaces()
	for _, each := range interfaces {
		if each.Flags&net.FlagUp != 0 && each.Flags&net.FlagLoopback == 0 {
			return false
		}
	}
	return err == nil
}
