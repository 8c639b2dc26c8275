package bwrap

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/fsutil"
	"github.com/errand-bot/errand/sandbox/internal/image"
	"github.com/errand-bot/errand/sandbox/internal/toolchain"
)

// tmpfsMargin lets the guest's polling, which can name the limit, come before a bare "no space left".
const tmpfsMargin = 1 << 30

// hostEtc are the parts of the host's /etc that toolchains need and that hold no secret.
var hostEtc = []string{
	"alternatives", "fonts", "ssl/certs", "ssl/cert.pem", "ca-certificates/extracted",
	"pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "pki/ca-trust", "crypto-policies",
}

// copiedEtc are more of those, which are small files and quicker to copy than to mount.
var copiedEtc = []string{
	"ld.so.cache", "os-release", "debian_version", "protocols", "services", "mime.types", "ssl/openssl.cnf",
	"postgresql-common/user_clusters",
}

type mountKind int

const (
	readOnly  mountKind = iota // from is on the host
	writable                   // from is on the host
	link                       // from is the target
	file                       // from is the content
	memory                     // a new tmpfs
	frame                      // a read-only folder that holds only what later mounts put there
	emptyDir                   // covers a folder
	emptyFile                  // covers a file, with the content from
)

type mount struct {
	kind     mountKind
	from, to string
	size     int64
}

// layout is a sandbox's file system, in the order in which it is built.
type layout []mount

func (b *Backend) layout(spec sandbox.Spec, workspace *workspace) layout {
	var l layout
	var size int64
	if spec.Limits.DiskBytes > 0 {
		size = spec.Limits.DiskBytes + tmpfsMargin
	}
	for _, folder := range image.Folders {
		if b.config.NoMounts {
			l = append(l, mount{kind: memory, to: folder.Path, size: size})
		} else {
			l = append(l, mount{kind: writable, from: filepath.Join(workspace.Dir, folder.Name), to: folder.Path})
		}
	}
	l = append(l, mount{kind: memory, to: "/dev/shm", size: image.ShmBytes})

	host := b.hostMounts()
	l = append(append(l, host...), b.masks(host)...)
	files := b.etcFiles(spec.Accounts)
	maps.Copy(files, b.view.Files)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		l = append(l, mount{kind: file, from: files[path], to: path})
	}
	for _, share := range spec.Shares {
		l = append(l, mount{kind: readOnly, from: share.HostPath, to: share.GuestPath})
	}
	return append(l.withDeclared(spec), mount{kind: readOnly, from: b.config.Guest, to: image.GuestPath})
}

// hostMounts shows the system and the toolchains, each at its own path.
func (b *Backend) hostMounts() layout {
	l := layout{{kind: link, from: "/usr/share/zoneinfo/UTC", to: "/etc/localtime"}}
	show := func(path string) {
		if _, err := os.Stat(path); err == nil { // a toolchain may have been removed since the server started
			l = append(l, mount{kind: readOnly, from: path, to: path})
		}
	}
	for _, folder := range toolchain.System {
		if target, err := os.Readlink(folder); err == nil {
			l = append(l, mount{kind: link, from: target, to: folder})
		} else {
			show(folder)
		}
	}
	for _, path := range inEtc(slices.Concat(hostEtc, b.view.EtcFolders)) {
		show(path)
	}
	// Nothing of the host may turn up in the worktree, and no workspace in another's sandbox.
	allowed := func(path string) bool {
		return !fsutil.Within(path, sandbox.Root) && !fsutil.Within(sandbox.Home, path) && !fsutil.Within(path, b.config.Dir)
	}
	list := b.view.List()
	for _, folder := range list.Frames {
		if allowed(folder) {
			l = append(l, mount{kind: frame, to: folder})
		}
	}
	for _, path := range list.Shown {
		if allowed(path) {
			show(path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(list.Links)) {
		if allowed(path) {
			l = append(l, mount{kind: link, from: list.Links[path], to: path})
		}
	}
	return l
}

// masks covers the credentials and hidden paths that the host's mounts would show.
func (b *Backend) masks(host layout) layout {
	var paths []string
	for _, path := range slices.Concat(b.config.Hide, b.view.Masked()) {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			paths = append(paths, real)
		}
	}
	slices.Sort(paths)
	var masks layout
	for _, path := range paths {
		info, err := os.Stat(path)
		shown := func(m mount) bool { return m.kind == readOnly && b.reaches(m.to, path) }
		covered := func(m mount) bool { return fsutil.Within(path, m.to) }
		switch {
		case err != nil || !slices.ContainsFunc(host, shown) || slices.ContainsFunc(masks, covered):
		case info.IsDir():
			masks = append(masks, mount{kind: emptyDir, to: path})
		default:
			masks = append(masks, mount{kind: emptyFile, from: b.blank(path), to: path})
		}
	}
	return masks
}

// blank returns what stands in a hidden file's place, which for most is nothing.
func (b *Backend) blank(path string) string {
	for _, layout := range b.config.Layouts {
		if text, found := layout.Blanks[filepath.Base(path)]; found {
			return text
		}
	}
	return ""
}

// reaches reports whether the sandbox's user can get from a shown folder to a path. If not, bubblewrap cannot either.
func (b *Backend) reaches(shown, path string) bool {
	if !fsutil.Within(path, shown) {
		return false
	}
	for path != shown {
		path = filepath.Dir(path)
		if info, err := os.Stat(path); err == nil && !b.user.may(info, search) {
			return false
		}
	}
	return true
}

func (b *Backend) etcFiles(accounts sandbox.Accounts) map[string]string {
	passwd, group := b.accountFiles(accounts)
	files := map[string]string{
		"/etc/passwd":        passwd,
		"/etc/group":         group,
		"/etc/hosts":         "127.0.0.1 localhost sandbox\n::1 localhost ip6-localhost\n",
		"/etc/hostname":      "sandbox\n",
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\nservices: files\nprotocols: files\n",
		"/etc/resolv.conf":   "",
	}
	for _, path := range inEtc(slices.Concat(copiedEtc, b.view.EtcFiles)) {
		if info, err := os.Stat(path); err == nil && b.user.may(info, read) && b.reaches("/etc", path) && !b.hides(path) {
			if content, err := os.ReadFile(path); err == nil {
				files[path] = string(content)
			}
		}
	}
	return files
}

func (b *Backend) hides(path string) bool {
	return slices.ContainsFunc(b.config.Hide, func(hidden string) bool { return fsutil.Within(path, hidden) })
}

func inEtc(patterns []string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob("/etc/" + pattern) // the patterns are well formed
		paths = append(paths, matches...)
	}
	return paths
}

// sources lists the host paths that the layout mounts.
func (l layout) sources() []string {
	var sources []string
	for _, m := range l {
		if m.kind == readOnly || m.kind == writable {
			sources = append(sources, m.from)
		}
	}
	return sources
}

// contents lists what bubblewrap reads from descriptors, in the order in which options numbers them.
func (l layout) contents() []string {
	var contents []string
	for _, m := range l {
		if m.kind == file || m.kind == emptyFile {
			contents = append(contents, m.from)
		}
	}
	return contents
}

// options returns bubblewrap's options for a layout, whose contents start at the descriptor nextFD.
func (b *Backend) options(l layout, reachable map[string]string, nextFD int) []string {
	options := []string{
		"--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL", "--hostname", "sandbox",
		"--proc", "/proc", "--dev", "/dev", "--chdir", "/",
	}
	add := func(words ...string) { options = append(options, words...) }
	if b.knows("--disable-userns") { // the guest's seccomp filter does the same for older releases
		add("--disable-userns")
	}
	for _, pair := range slices.Concat([]string{"PATH=" + strings.Join(b.view.Path, ":")}, image.Env(), b.view.Env) {
		name, value, _ := strings.Cut(pair, "=")
		add("--setenv", name, value)
	}
	var sealed []string // last, since a share may have its mount point in one of them
	for _, m := range l {
		switch m.kind {
		case readOnly:
			add("--ro-bind", reachable[m.from], m.to)
		case writable:
			add("--bind", reachable[m.from], m.to)
		case link:
			add("--symlink", m.from, m.to)
		case file:
			add("--file", strconv.Itoa(nextFD), m.to)
			nextFD++
		case emptyFile:
			add("--ro-bind-data", strconv.Itoa(nextFD), m.to)
			nextFD++
		case frame, emptyDir:
			add("--tmpfs", m.to)
			sealed = append(sealed, "--remount-ro", m.to)
		case memory:
			if m.size > 0 && b.knows("--size") {
				add("--size", strconv.FormatInt(m.size, 10))
			}
			add("--tmpfs", m.to)
		}
	}
	return slices.Concat(options, sealed, []string{"--remount-ro", "/dev", "--remount-ro", "/"})
}
