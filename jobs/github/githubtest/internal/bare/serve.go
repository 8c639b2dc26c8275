package bare

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// Serve answers a request of git's smart HTTP protocol with git http-backend.
// The endpoint is the path below the repository, such as "/info/refs", and body is not compressed.
func (r Repo) Serve(w http.ResponseWriter, req *http.Request, endpoint string, body []byte) error {
	git, err := exec.LookPath("git")
	if err != nil {
		return err
	}
	req = req.Clone(req.Context())
	req.URL.Path = "/" + filepath.Base(r.Dir) + endpoint
	req.Header.Del("Authorization")
	req.Header.Del("Content-Encoding")
	req.Body = io.NopCloser(bytes.NewReader(body))
	req.ContentLength = int64(len(body))
	req.TransferEncoding = nil
	backend := cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Dir: r.Dir, Stderr: io.Discard,
		Env: append(r.environment(), "GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT="+filepath.Dir(r.Dir)),
	}
	backend.ServeHTTP(w, req)
	return nil
}

// Push is a request to git-receive-pack.
type Push struct {
	Updates  []Update
	pack     []byte
	sideband bool
}

// ParsePush reads the body of a push.
func ParsePush(body []byte) (Push, error) {
	var push Push
	rest := bytes.NewReader(body)
	scanner := pktline.NewScanner(rest)
	for scanner.Scan() && len(scanner.Bytes()) > 0 {
		command, capabilities, _ := strings.Cut(string(scanner.Bytes()), "\x00")
		push.sideband = push.sideband || strings.Contains(capabilities, "side-band")
		if fields := strings.Fields(command); len(fields) == 3 {
			if !IsID(fields[0]) || !IsID(fields[1]) {
				return push, fmt.Errorf("bad push command %q", command)
			}
			push.Updates = append(push.Updates, Update{Old: fields[0], New: fields[1], Ref: fields[2]})
		}
	}
	push.pack = body[len(body)-rest.Len():]
	return push, scanner.Err()
}

// IsID reports whether text is a whole object id.
func IsID(text string) bool {
	return len(text) == len(Zero) && strings.Trim(text, "0123456789abcdef") == ""
}

// Preview calls inspect with a view of the repository that also has the pushed objects, and then discards them.
func (r Repo) Preview(push Push, inspect func(Repo) error) error {
	quarantine, err := os.MkdirTemp(r.Dir, "incoming-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(quarantine)
	view := r.with(
		"GIT_OBJECT_DIRECTORY="+quarantine, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+filepath.Join(r.Dir, "objects"))
	if len(push.pack) > 0 {
		if _, err := view.run(push.pack, "index-pack", "--stdin", "--fix-thin"); err != nil {
			return err
		}
	}
	return inspect(view)
}

// Refuse turns the whole push down. Git shows the reason beside each ref, and the detail as "remote:" lines.
// A hook could not do this: git gives every refusal by a hook the same reason.
func (p Push) Refuse(w http.ResponseWriter, reason, detail string) error {
	lines := []string{"unpack ok\n"}
	for _, update := range p.Updates {
		lines = append(lines, fmt.Sprintf("ng %s %s\n", update.Ref, reason))
	}
	if p.sideband {
		var report strings.Builder
		if err := pktline.NewEncoder(&report).EncodeString(append(lines, pktline.FlushString)...); err != nil {
			return err
		}
		lines = []string{"\x02" + detail, "\x01" + report.String()}
	}
	w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
	return pktline.NewEncoder(w).EncodeString(append(lines, pktline.FlushString)...)
}

// Novelty is what a commit brings that no branch has yet.
type Novelty struct {
	Commits []string
	Paths   []string // that those commits change
	TooBig  []string // ids of blobs over the limit
}

// Novelty examines head before a ref is pointed at it.
func (r Repo) Novelty(head string, maxBlobBytes int) (Novelty, error) {
	var novelty Novelty
	objects, err := r.git("rev-list", "--objects", "--filter-print-omitted",
		fmt.Sprintf("--filter=blob:limit=%d", maxBlobBytes+1), head, "--not", "--branches")
	if err != nil {
		return novelty, err
	}
	for line := range strings.SplitSeq(objects, "\n") {
		if id, omitted := strings.CutPrefix(line, "~"); omitted {
			novelty.TooBig = append(novelty.TooBig, id)
		} else if IsID(line) { // trees and blobs are followed by a path
			novelty.Commits = append(novelty.Commits, line)
		}
	}
	if len(novelty.Commits) == 0 {
		return novelty, nil
	}
	commits := []byte(strings.Join(novelty.Commits, "\n") + "\n")
	paths, err := r.run(commits, "diff-tree", "--stdin", "--root", "-r", "-c", "-z", "--name-only", "--no-commit-id")
	novelty.Paths = slices.DeleteFunc(strings.Split(paths, "\x00"), func(path string) bool { return path == "" })
	return novelty, err
}
