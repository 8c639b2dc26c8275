package guest

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
)

const (
	diskInterval = 200 * time.Millisecond
	// minRecount is the least time between routine counts. Those are needed because the file system does not show a
	// sandbox's growth while others free as much.
	minRecount = 2 * time.Second
	// diskSlack lets a full workspace still be committed and tidied.
	diskSlack = 16 << 20
	blockSize = 512
	// smallFile is the size below which a file is counted without asking whether it is a program mounted read-only.
	smallFile = 64 << 10
)

var writableFolders = []string{sandbox.Root, sandbox.Home, "/tmp", "/var/tmp", "/dev/shm"}

// diskWatch kills the commands whenever the sandbox's files grow past the limit. The sandbox itself lives on, so that
// the work can be saved.
type diskWatch struct {
	children *children
	limit    int64
	// allowed is the limit, or more for a sandbox that is already over it.
	allowed int64
	// atMost is the last count, plus all that the file systems have filled up by since.
	atMost, filled int64
	recountAt      time.Time
	sawLocked      bool
}

// watchDisk leaves the first count for later, so that it does not compete with the start. What was there before is told
// by its change time, so that what a command writes cannot pass for it.
func watchDisk(limit int64, children *children) {
	w := &diskWatch{children: children, limit: limit, allowed: limit, filled: filledBytes()}
	var began unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &began) // the clock of file times; at worst all files are new
	go func() {
		// Until the disk has filled by a hundredth of the limit, there is no hurry.
		for waited := time.Duration(0); waited < minRecount && filledBytes()-w.filled < limit/100; waited += diskInterval {
			time.Sleep(diskInterval)
		}
		counted := w.count(true, began.Nano())
		if counted.older > limit {
			w.allowed = counted.older + diskSlack
		}
		for {
			w.poll()
			time.Sleep(diskInterval)
		}
	}()
}

// poll counts files, which is slow, only when the file systems have filled up by enough to matter, and now and then.
func (w *diskWatch) poll() {
	filled := filledBytes()
	w.atMost = w.atMost + max(0, filled-w.filled)
	w.filled = filled
	suspect := w.atMost > w.allowed
	if !suspect && time.Now().Before(w.recountAt) {
		return
	}
	took := w.count(suspect || w.sawLocked, 0).took
	switch {
	case w.atMost > w.allowed:
		w.children.killAll(sandbox.Disk, func() {
			time.Sleep(diskInterval) // for the last writes to land
			w.count(true, 0)
			w.tolerate()
		})
	case w.atMost <= w.limit:
		w.allowed = w.limit
	}
	time.Sleep(took) // spend at most half of the time on counting
}

func (w *diskWatch) count(unlock bool, since int64) usage {
	counted := diskUsage(unlock, since)
	w.atMost = counted.bytes
	w.sawLocked = counted.sawLocked
	w.recountAt = time.Now().Add(max(minRecount, 50*counted.took))
	return counted
}

// tolerate accepts what is on the disk now. The slack is given once; after that any growth is too much.
func (w *diskWatch) tolerate() {
	if w.atMost > w.limit && w.allowed == w.limit {
		w.allowed = w.atMost + diskSlack
	}
	w.allowed = max(w.allowed, w.atMost)
}

// filledBytes sums the used space of the file systems that hold the writable folders.
func filledBytes() int64 {
	var total int64
	seen := map[uint64]bool{}
	for _, folder := range writableFolders {
		var stat unix.Stat_t
		var fs unix.Statfs_t
		if unix.Stat(folder, &stat) == nil && !seen[stat.Dev] && unix.Statfs(folder, &fs) == nil {
			seen[stat.Dev] = true
			total += int64((fs.Blocks - fs.Bfree) * uint64(fs.Bsize))
		}
	}
	return total
}

// usage adds up files, each once however many names it has. Files come and go meanwhile, so errors are passed over.
type usage struct {
	// older are those of the bytes that lie in files which were last changed before since.
	bytes, older, since int64
	took                time.Duration
	seen                map[[2]uint64]bool
	// unlock allows opening, for a moment, a folder that a command has made unreadable.
	unlock    bool
	sawLocked bool
}

func diskUsage(unlock bool, since int64) usage {
	u, started := usage{seen: map[[2]uint64]bool{}, unlock: unlock, since: since}, time.Now()
	for _, folder := range writableFolders {
		u.addTree(unix.AT_FDCWD, folder)
	}
	for _, pid := range processes() {
		folder := "/proc/" + strconv.Itoa(pid) + "/fd/"
		descriptors, _ := os.ReadDir(folder)
		for _, descriptor := range descriptors {
			var stat unix.Stat_t
			path := folder + descriptor.Name()
			target, _ := os.Readlink(path) // gVisor goes on counting a deleted file's link
			if unix.Stat(path, &stat) == nil && (stat.Nlink == 0 || strings.HasSuffix(target, " (deleted)")) {
				stat.Nlink = 0
				u.add(&stat)
			}
		}
	}
	u.took = time.Since(started)
	return u
}

func (u *usage) add(stat *unix.Stat_t) {
	if stat.Nlink != 1 {
		id := [2]uint64{stat.Dev, stat.Ino}
		if u.seen[id] {
			return
		}
		u.seen[id] = true
	}
	bytes := max(stat.Blocks, 1) * blockSize // an empty file still takes an inode
	u.bytes += bytes
	if stat.Ctim.Nano() < u.since {
		u.older += bytes
	}
}

func (u *usage) addTree(parent int, name string) {
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return
	}
	isDir := stat.Mode&unix.S_IFMT == unix.S_IFDIR
	if !isDir && stat.Size < smallFile {
		u.add(&stat)
		return
	}
	var fs unix.Statfs_t
	handle, err := unix.Openat(parent, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(handle)
	if unix.Fstatfs(handle, &fs) != nil || fs.Flags&unix.ST_RDONLY != 0 { // a share or a toolchain
		return
	}
	u.add(&stat)
	if !isDir {
		return
	}
	path := "/proc/self/fd/" + strconv.Itoa(handle)
	locked := stat.Mode&0o500 != 0o500
	u.sawLocked = u.sawLocked || locked
	if locked && u.unlock && unix.Chmod(path, stat.Mode|0o500) == nil {
		defer func() { _ = unix.Chmod(path, stat.Mode) }()
	}
	// Access times tell which folders a set-up looked into, so counting must leave none. Only an owner may ask that.
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOATIME, 0)
	if err != nil {
		dir, err = os.Open(path)
	}
	if err != nil {
		return
	}
	names, _ := dir.Readdirnames(0)
	dir.Close()
	for _, name := range names {
		u.addTree(handle, name)
	}
}
