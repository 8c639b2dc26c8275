package delta

import (
	"io/fs"
	"maps"
	"slices"
	"syscall"

	"github.com/errand-bot/errand/sandbox/internal/census"
)

type change struct {
	full string
	*census.Entry
}

// kinds are those that an archive can hold.
var kinds = map[uint32]fs.FileMode{syscall.S_IFREG: 0, syscall.S_IFDIR: fs.ModeDir, syscall.S_IFLNK: fs.ModeSymlink}

func (c change) mode() fs.FileMode { return kinds[c.Mode&syscall.S_IFMT] | fs.FileMode(c.Mode).Perm() }

func (c change) size() int64 {
	if c.mode().IsRegular() {
		return c.Size
	}
	return 0
}

type comparison struct {
	Scope
	changed             []change
	deleted, unreadable []string
}

// compare lists each folder before its content. Of a deleted folder it names only the folder.
func (s Scope) compare(before marks) (changed []change, deleted, unreadable []string) {
	c, now := comparison{Scope: s}, s.census()
	for _, folder := range slices.Sorted(maps.Keys(now)) {
		c.folder(folder, before[folder].Children, new(now[folder]), false)
	}
	slices.Sort(c.deleted)
	return c.changed, c.deleted, c.unreadable
}

// folder compares what is in one. Moved says that it is another than the one that was marked, whatever its files look like.
func (c *comparison) folder(full string, before []census.Entry, now *census.Entry, moved bool) {
	if now.Unreadable {
		c.unreadable = append(c.unreadable, full)
		return
	}
	for i := range now.Children {
		child := &now.Children[i]
		if _, kept := kinds[child.Mode&syscall.S_IFMT]; !kept {
			continue
		}
		for ; len(before) > 0 && before[0].Name < child.Name; before = before[1:] {
			c.lost(full + "/" + before[0].Name)
		}
		was := &census.Entry{}
		if len(before) > 0 && before[0].Name == child.Name {
			was, before = &before[0], before[1:]
		}
		differs := moved || !was.Same(child)
		if differs {
			c.changed = append(c.changed, change{full + "/" + child.Name, child})
		}
		if child.IsDir() {
			c.folder(full+"/"+child.Name, was.Children, child, moved || (differs && was.Inode != child.Inode))
		}
	}
	for i := range before {
		c.lost(full + "/" + before[i].Name)
	}
}

func (c *comparison) lost(full string) {
	if !slices.Contains(c.Exclude, full) && c.Folders[full] == nil {
		c.deleted = append(c.deleted, full)
	}
}
