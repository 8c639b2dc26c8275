//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// process is a process id.
type process int

// megabytes are millions of bytes.
type megabytes float64

func (m megabytes) String() string { return fmt.Sprintf("%.1f MB", float64(m)) }

func (p process) file(name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p, name))
	return string(content)
}

// memory is zero for a process that has gone.
func (p process) memory(field string) megabytes {
	var kibibytes int
	_, rest, _ := strings.Cut(p.file("status"), field+":")
	_, _ = fmt.Sscan(rest, &kibibytes)
	return megabytes(kibibytes) * 1024 / 1e6
}

// anonymous is the resident memory that no file backs. The program's own pages are left out, since the kernel shares
// them and takes them back when it needs to.
func (p process) anonymous() megabytes { return p.memory("RssAnon") }

// peak is the most that has been resident since the start.
func (p process) peak() megabytes { return p.memory("VmHWM") }

// threads returns one of the files that each of its threads has.
func (p process) threads(name string) (contents []string) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", p, name))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		contents = append(contents, string(content))
	}
	return contents
}

func (p process) cpu() (total time.Duration) {
	for _, figures := range p.threads("schedstat") {
		var running time.Duration
		_, _ = fmt.Sscan(figures, &running)
		total += running
	}
	return total
}

func (p process) descendants() (all []process) {
	for _, id := range strings.Fields(strings.Join(p.threads("children"), " ")) {
		child, _ := strconv.Atoi(id)
		all = append(append(all, process(child)), process(child).descendants()...)
	}
	return all
}

// awaitQuiet returns once the process has used next to no CPU for a quarter of a second.
func (p process) awaitQuiet(t *testing.T) {
	const span = 250 * time.Millisecond
	for deadline := time.Now().Add(time.Minute); ; {
		before := p.cpu()
		time.Sleep(span)
		if p.cpu()-before < span/25 {
			return
		}
		require.True(t, time.Now().Before(deadline), "the server does not come to rest")
	}
}
