package wire

import (
	"io/fs"
	"time"
)

// Version changes with every change to the protocol that an older peer would misread.
const Version = 1

// Op is what a request asks for.
type Op string

// The operations. Each ends in a Reply.
const (
	OpHello    Op = "hello"
	OpRun      Op = "run" // first Data, EOF and Stop to the guest, and Data, Stderr and Ack from it
	OpLookPath Op = "look path"
	OpRead     Op = "read"  // first Data from the guest
	OpWrite    Op = "write" // first Data and EOF to the guest
	OpStat     Op = "stat"
	OpList     Op = "list" // Replies with entries, while More is set
	OpRemove   Op = "remove"
	OpMark     Op = "mark"
	OpSnapshot Op = "snapshot" // first Data from the guest
	OpRestore  Op = "restore"  // first Data and EOF to the guest
	OpListen   Op = "listen"   // the listener lives as long as the stream
	OpAccept   Op = "accept"   // then a Conn
	OpDial     Op = "dial"     // then a Conn
)

// TakesPath reports whether the request's Path is a file or a folder.
func (op Op) TakesPath() bool {
	return op == OpRun || op == OpRead || op == OpWrite || op == OpStat || op == OpList || op == OpRemove
}

// StdinWindow is how many frames of input may await an Ack. It keeps a Stop from queueing behind unread input.
const StdinWindow = 8

// StopGrace is how long a stopped command has between SIGTERM and SIGKILL.
const StopGrace = 2 * time.Second

// GuestThreads is added to a limit on processes, for the guest's own threads.
const GuestThreads = 24

// Request opens every stream.
type Request struct {
	Op Op

	Version int      // hello
	Limits  Limits   // hello: what the guest is to hold
	Env     []string // hello, run

	Args  [][]byte // run; bytes, because JSON would mangle a string that is not UTF-8
	Merge bool     // run: stderr goes into stdout's pipe
	// Terminal asks, in a run, for a pseudo-terminal in place of the pipes.
	Terminal *Window `json:",omitempty"`

	Folders []string `json:",omitempty"` // mark, snapshot, restore; Path is then the file of marks
	Exclude []string `json:",omitempty"`

	Path      []byte // file calls; run's folder; the program to look up; in hello, a second name for the root
	Max       int64  // read
	Recursive bool   // list

	Addr     string // listen, dial
	Listener uint32 // accept
}

// Limits are those that the guest holds itself. Zero is none.
type Limits struct {
	MemoryBytes int64
	Processes   int
	CPUs        float64
	DiskBytes   int64
}

// Reply answers a Request.
type Reply struct {
	Failure *Failure `json:",omitempty"`

	Version    int    `json:",omitempty"`
	Seccomp    bool   `json:",omitempty"`
	NoNewPrivs bool   `json:",omitempty"`
	Limits     Limits `json:",omitzero"`

	OnlyLoopback bool   `json:",omitempty"`
	Neighbour    string `json:",omitempty"` // an address that answers unless a firewall holds

	ExitCode int    `json:",omitempty"`
	Stopped  bool   `json:",omitempty"` // a Stop came while the command still ran
	Limit    string `json:",omitempty"` // the resource for which the guest killed the command

	CPU     time.Duration `json:",omitempty"`
	PeakKiB int64         `json:",omitempty"`

	Path    []byte  `json:",omitempty"` // also the guest's own program, in hello
	Entries []Entry `json:",omitempty"`
	More    bool    `json:",omitempty"`
	Archive Archive `json:",omitzero"`

	Local    string `json:",omitempty"`
	Remote   string `json:",omitempty"`
	Listener uint32 `json:",omitempty"`
}

// Archive sums up a snapshot.
type Archive struct {
	Entries, LeftOut int
	Examples         []string
}

// Failure carries a sandbox.Error.
type Failure struct {
	Code    string
	Limit   string
	Message string
}

// Entry describes a file.
type Entry struct {
	Path     []byte
	Size     int64
	Mode     fs.FileMode
	Modified int64 // Unix nanoseconds
}
