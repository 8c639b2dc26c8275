package guest

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/errand-bot/errand/sandbox/internal/image"
)

// install makes, as the sandbox's own user, what a backend then mounts into the sandbox. A platform's empty volumes
// belong to root, and git refuses a worktree that is someone else's.
func install(dir string) error {
	for _, folder := range image.Folders {
		if err := os.MkdirAll(filepath.Join(dir, folder.Name), 0o755); err != nil {
			return err
		}
	}
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	guest, err := os.OpenFile(filepath.Join(dir, "guest"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(guest, self)
	uid, gid := os.Getuid(), os.Getgid()
	return errors.Join(err, guest.Close(),
		os.WriteFile(filepath.Join(dir, "passwd"), []byte("root:x:0:0::/root:/bin/sh\n"+image.PasswdLine(uid, gid)), 0o644),
		os.WriteFile(filepath.Join(dir, "group"), []byte("root:x:0:\n"+image.GroupLine(gid)), 0o644))
}
