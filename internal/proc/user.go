package proc

import (
	"os"
	"os/user"
	"path/filepath"
	"strconv"
)

// nobodyID is the conventional id of "nobody", for systems that list no such user.
const nobodyID = 65534

// User is a Unix account. A nil *User is the one that this program runs as.
type User struct{ UID, GID uint32 }

// Unprivileged returns the account for a server that refuses to run as root:
// "nobody" when this program is root, and else nil.
func Unprivileged() *User {
	if os.Geteuid() != 0 {
		return nil
	}
	account, err := user.Lookup("nobody")
	if err != nil {
		return &User{nobodyID, nobodyID}
	}
	// On macOS the ids are negative.
	uid, _ := strconv.ParseInt(account.Uid, 10, 64)
	gid, _ := strconv.ParseInt(account.Gid, 10, 64)
	return &User{uint32(uid), uint32(gid)}
}

// Give makes the user the owner of a file.
func (u *User) Give(path string) error {
	if u == nil {
		return nil
	}
	return os.Lchown(path, int(u.UID), int(u.GID))
}

// WriteFile writes a file that only the user can read.
func (u *User) WriteFile(path string, content []byte) error {
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	return u.Give(path)
}

// CanEnter reports whether dir and every folder above it are open to the user.
func (u *User) CanEnter(dir string) bool {
	if u == nil {
		return true
	}
	dir, err := filepath.EvalSymlinks(dir)
	for ; err == nil; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
		if dir == filepath.Dir(dir) {
			return true
		}
	}
	return false
}
