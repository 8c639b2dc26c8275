package guest

import (
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
)

const (
	diskInterval = 200 * time.Millisecond
	// recountInterval catches growth that was hidden by others freeing space on the same disk.
	recountInterval = 30 * time.Second
	// diskSlack lets a full workspace still be committed and tidied.
	diskSlack = 16 << 20
	blockSize = 512
)

var writableFolders = []string{sandbox.Root, sandbox.Home, "/tmp", "/var/tmp", "/dev/shm"}

// watchDisk calls exceeded whenever the sandbox's files grow past the limit. Counting them is slow, so it is done
// only when the file systems have filled up by enough to matter, and now and then.
func watchDisk(limit int64, measured chan<- struct{}, exceeded func()) {
	filled := filledBytes()
	atMost := diskUsage(true)
	close(measured)
	allowed, counted, slackSpent := limit, time.Now(), atMost > limit
	if slackSpent {
		allowed = atMost + diskSlack
	}
	for {
		time.Sleep(diskInterval)
		now := filledBytes()
		atMost += max(0, now-filled)
		filled = now
		if atMost <= allowed && time.Since(counted) < recountInterval {
			continue
		}
		started := time.Now()
		atMost, counted = diskUsage(atMost > allowed), time.Now()
		switch {
		case atMost > allowed:
			exceeded()
			time.Sleep(diskInterval) // for the last writes to land
			atMost = diskUsage(true)
			// The slack is given once; after that any growth is too much, until space is freed.
			allowed = max(limit, atMost)
			if atMost > limit && !slackSpent {
				allowed, slackSpent = atMost+diskSlack, true
			}
		case atMost <= limit:
			allowed, slackSpent = limit, false
		}
		time.Sleep(counted.Sub(started)) // spend at most half of the time on counting
	}
}

// filledBytes sums the used space of the file systems that hold the writable folders.
func filledBytes() int64 {
	var total int64
	seen := map[uint64]bool{}
	for _, folder := range writableFolders {
		var stat unix.Stat_t
		var fs unix.Statfs_t
		if unix.Stat(folder, &stat) == nil && !seen[uint64(stat.Dev)] && unix.Statfs(folder, &fs) == nil {
			seen[uint64(stat.Dev)] = true
			total += int64(fs.Blocks-fs.Bfree) * int64(fs.Bsize)
		}
	}
	return total
}

// usage adds up files, each once however many names it has. Files come and go meanwhile, so errors are passed over.
type usage struct {
	bytes int64
	seen  map[[2]uint64]bool
	// unlock allows opening, for a moment, a folder that a command has made unreadable.
	unlock bool
}

func diskUsage(unlock bool) int64 {
	u := usage{seen: map[[2]uint64]bool{}, unlock: unlock}
	for _, folder := range writableFolders {
		u.addTree(unix.AT_FDCWD, folder)
	}
	for _, process := range processes() {
		descriptors, _ := os.ReadDir(process + "/fd")
		for _, descriptor := range descriptors {
			var stat unix.Stat_t
			if unix.Stat(process+"/fd/"+descriptor.Name(), &stat) == nil && stat.Nlink == 0 { // deleted, but open
				u.add(&stat)
			}
		}
	}
	return u.bytes
}

func (u *usage) add(stat *unix.Stat_t) {
	if stat.Nlink != 1 {
		id := [2]uint64{uint64(stat.Dev), stat.Ino}
		if u.seen[id] {
			return
		}
		u.seen[id] = true
	}
	u.bytes += max(stat.Blocks, 1) * blockSize // an empty file still takes an inode
}

func (u *usage) addTree(parent int, name string) {
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		u.add(&stat)
		return
	}
	var fs unix.Statfs_t
	handle, err := unix.Openat(parent, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(handle)
	if unix.Fstatfs(handle, &fs) != nil || fs.Flags&unix.ST_RDONLY != 0 { // a share or a toolchain
		return
	}
	u.add(&stat)
	path := "/proc/self/fd/" + strconv.Itoa(handle)
	if u.unlock && stat.Mode&0o500 != 0o500 && unix.Chmod(path, stat.Mode|0o500) == nil {
		defer func() { _ = unix.Chmod(path, stat.Mode) }()
	}
	dir, err := os.Open(path)
	if err != nil {
		return
	}
	names, _ := dir.Readdirnames(0)
	dir.Close()
	for _, name := range names {
		u.addTree(handle, name)
	}
}
