package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	format "github.com/go-git/go-git/v5/plumbing/format/config"
)

// Submodules can hold one another without end.
const (
	maxModuleDepth = 5
	maxModules     = 300
)

// module is a submodule at one commit. Repo is nil if it could not be had, and why then says so.
type module struct {
	path, id string
	repo     *Repo
	why      Withheld
}

// declaration is a submodule's entry in .gitmodules.
type declaration struct{ name, address string }

// declarations returns the entries of the trusted commit, by path. A file that cannot be read has none.
func (r *Repo) declarations() map[string]declaration {
	found, parsed := map[string]declaration{}, format.New()
	tree, err := r.FS(r.links.Trusted)
	if err != nil {
		return found
	}
	content, err := fs.ReadFile(tree, ".gitmodules")
	if err != nil || format.NewDecoder(bytes.NewReader(content)).Decode(parsed) != nil {
		return found
	}
	for _, entry := range parsed.Section("submodule").Subsections {
		found[path.Clean(entry.Option("path"))] = declaration{entry.Name, entry.Option("url")}
	}
	return found
}

// fetchModules returns the submodules at some gitlinks, and those within them. The caller holds the links' lock.
func (r *Repo) fetchModules(ctx context.Context, gitlinks []File, depth int) (all []module, _ error) {
	if len(gitlinks) == 0 {
		return nil, nil
	}
	declared := r.declarations()
	for _, link := range gitlinks {
		key := [2]string{link.Path, link.ID}
		if r.links.modules[key] == nil {
			found := []module{{path: link.Path, id: link.ID}}
			var err error = Withheld("there are too many submodules, or too many levels of them")
			if depth < maxModuleDepth && len(all) < maxModules {
				found[0].repo, err = r.fetchModule(ctx, declared[link.Path], link.ID)
			}
			if err == nil {
				found, err = found[0].withNested(ctx, depth)
			}
			if why, ok := errors.AsType[Withheld](err); ok && ctx.Err() == nil {
				found[0].why = why
			} else if err != nil {
				return nil, err
			}
			r.links.modules[key] = found
		}
		all = append(all, r.links.modules[key]...)
	}
	return all, nil
}

func (m module) withNested(ctx context.Context, depth int) ([]module, error) {
	features, err := m.repo.features(ctx, m.id)
	if err != nil {
		return nil, err
	}
	nested, err := m.repo.fetchModules(ctx, features.gitlinks, depth+1)
	for i := range nested {
		nested[i].path = m.path + "/" + nested[i].path
	}
	return append([]module{m}, nested...), err
}

// fetchModule takes a submodule from a local clone's own copy, or else from its address.
func (r *Repo) fetchModule(ctx context.Context, declared declaration, id string) (*Repo, error) {
	home := r.links.Home
	if declared.address == "" {
		return nil, Withheld("the base's .gitmodules gives no address for it")
	}
	address, ok := resolveAddress(home.Address, declared.address)
	if !filepath.IsAbs(home.Address) {
		if !ok {
			return nil, Withheld("its address is not one on the web")
		}
		return r.openReached(ctx, address, id)
	}
	if own, err := localPath(ctx, home.Address, "modules/"+declared.name); err == nil && fs.ValidPath(declared.name) && isFolder(own) {
		if repo, err := r.openModule(ctx, Unauthenticated(own), id); !errors.As(err, new(Withheld)) {
			return repo, err
		}
	}
	if ok {
		if repo, err := r.openReached(ctx, address, id); !errors.As(err, new(Withheld)) {
			return repo, err
		}
	}
	return nil, Withheld("the clone lacks that commit of it: run git submodule update --init --recursive")
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// Unauthenticated is the repository in a folder, or at an address that anyone can read.
func Unauthenticated(address string) Source {
	return Source{Key: address, Address: address, Fetching: func(_ context.Context, exchange func(Remote) error) error {
		return exchange(Remote{URL: address})
	}}
}

func (r *Repo) openReached(ctx context.Context, address, id string) (*Repo, error) {
	source, err := r.links.Reach(ctx, address)
	if err != nil {
		return nil, err
	}
	return r.openModule(ctx, source, id)
}

// ErrNotReadable is the one answer for a repository that is private and one that is not there.
const ErrNotReadable = Withheld("its repository is not one that this job may read, or lacks that commit")

// openModule fetches even what the mirror has, since that shows that it may still be read.
func (r *Repo) openModule(ctx context.Context, source Source, id string) (*Repo, error) {
	mirror, err := OpenMirror(ctx, filepath.Dir(r.mirror.dir), "submodule "+source.Key)
	if err != nil {
		return nil, err
	}
	err = source.Fetching(ctx, func(remote Remote) error { return mirror.FetchCommit(ctx, remote, id) })
	if errors.Is(err, ErrTemporary) {
		return nil, Withheld("its host could not be reached")
	} else if err != nil {
		return nil, cmp.Or[error](ctx.Err(), ErrNotReadable)
	}
	repo, err := mirror.NewRepo(ctx, filepath.Dir(r.dir))
	if err != nil {
		return nil, err
	}
	repo.SetLinks(Links{Home: source, Trusted: id, Reach: r.links.Reach})
	return repo, nil
}

// scpLike matches an address such as git@host:owner/name.git.
var scpLike = regexp.MustCompile(`^(?:[\w.-]+@)?([\w.-]+):([^/].*|/[^/].*)$`)

// resolveAddress spells a submodule's address for HTTP, with no user. On its parent's host it is spelt as the parent's is.
func resolveAddress(parent, address string) (resolved string, ok bool) {
	home, err := url.Parse(parent)
	if err != nil {
		home = &url.URL{}
	}
	if found := scpLike.FindStringSubmatch(address); found != nil {
		address = "ssh://" + found[1] + "/" + strings.TrimPrefix(found[2], "/")
	}
	given, err := url.Parse(address)
	if err != nil {
		return "", false
	}
	to := url.URL{Scheme: given.Scheme, Host: given.Host, Path: path.Join("/", given.Path)}
	switch {
	case strings.HasPrefix(address, "./"), strings.HasPrefix(address, "../"):
		to = url.URL{Scheme: home.Scheme, Host: home.Host, Path: path.Join(home.Path, given.Path)}
	case given.Scheme == "ssh", given.Scheme == "git", given.Scheme == "git+ssh":
		to.Scheme = "https"
		to.Host = given.Hostname()
	}
	if to.Port() == "" && strings.EqualFold(to.Host, home.Hostname()) {
		to.Scheme = home.Scheme
		to.Host = home.Host
	}
	return to.String(), to.Hostname() != "" && (to.Scheme == "https" || to.Scheme == "http")
}

// fillModules checks the submodules out in a sandbox, each as a repository of one commit. It leaves alone those that
// are there already, and empties any that the sandbox may no longer have.
func (w *Worktree) fillModules(ctx context.Context, modules []module) error {
	if len(modules) == 0 {
		return nil
	}
	args := []string{"stale_modules"}
	for _, m := range modules {
		if m.repo == nil {
			m.id = "-"
		}
		args = append(args, m.path, m.id)
	}
	out, err := w.run(ctx, nil, args...)
	if err != nil {
		return err
	}
	stale := setOf(strings.Fields(out))
	var filled []string
	for i, m := range modules {
		within := slices.ContainsFunc(filled, func(outer string) bool { return strings.HasPrefix(m.path, outer+"/") })
		if m.repo == nil || !stale[strconv.Itoa(i)] && !within {
			continue
		}
		packing := m.repo.packing(nil, nil).reading(strings.NewReader("--shallow " + m.id + "\n" + m.id + "\n"))
		err := packing.pipe(ctx, func(pack io.Reader) error {
			_, err := w.run(ctx, pack, "receive_module", m.path, m.id)
			return err
		})
		if err != nil {
			return err
		}
		filled = append(filled, m.path)
	}
	return nil
}

// followMerge moves the submodules that a merge has moved. Left behind, they would be captured as a change.
func (w *Worktree) followMerge(ctx context.Context, base, other string) error {
	theirs, err := w.repo.linked(ctx, other)
	if err != nil || len(theirs.modules) == 0 {
		return err
	}
	moved, err := w.repo.ChangedPaths(ctx, base, other)
	if err != nil {
		return err
	}
	return w.fillModules(ctx, slices.DeleteFunc(slices.Clone(theirs.modules), func(m module) bool {
		return !slices.ContainsFunc(moved, func(name string) bool { return strings.HasPrefix(m.path+"/", name+"/") })
	}))
}
