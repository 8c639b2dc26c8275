package config

import (
	"cmp"
	"fmt"
	"os/user"
	"strconv"
	"strings"
)

func isOrdinaryUser(text string) bool {
	name, _, _ := strings.Cut(text, ":")
	return text == "" || userName.MatchString(text) && name != "root" && strings.Trim(name, "0") != ""
}

// IDs looks up User on this machine. Both are zero if it is empty. A lone UID is also the GID.
func (s Sandbox) IDs() (uid, gid int, err error) {
	if s.User == "" {
		return 0, 0, nil
	}
	uidText, gidText, _ := strings.Cut(s.User, ":")
	if _, err := strconv.Atoi(uidText); err != nil {
		account, err := user.Lookup(s.User)
		if err != nil {
			return 0, 0, fmt.Errorf("sandbox.user: %w; create that user, or give a UID", err)
		}
		uidText, gidText = account.Uid, account.Gid
	}
	uid, uidErr := strconv.Atoi(uidText)
	gid, gidErr := strconv.Atoi(cmp.Or(gidText, uidText))
	if uidErr != nil || gidErr != nil || uid <= 0 || gid <= 0 {
		return 0, 0, fmt.Errorf("sandbox.user: %s has root's user or group id, or none; name another user", s.User)
	}
	return uid, gid, nil
}
