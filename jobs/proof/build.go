package proof

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
)

// Build signs a statement and hands every file of its proof to put, which must read it to its end. The files are hashed
// as they pass, so none is held, and proof.json comes last. It changes neither the statement nor files.
//
// files holds what is to be published under logs/ and artifacts/, and proof.md, which is otherwise rendered by
// [Markdown]. Build fills in [Statement.Files], and gives each run and artifact whose file is there the hash of
// those bytes, since redaction may have changed them. Awkward characters in paths are percent-escaped.
func Build(m Statement, files Sources, key *Key, put func(name string, content io.Reader) error) error {
	files, err := gather(files)
	if err != nil {
		return fmt.Errorf("build the proof: %w", err)
	}
	digests := make(map[string]digest, len(files)+1)
	add := func(name string, source Source) (err error) {
		if len(digests) == MaxFiles {
			return errTooManyFiles
		}
		digests[name], err = measure(name, source, func(content io.Reader) error { return put(name, content) })
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := add(name, files[name]); err != nil {
			return err
		}
	}
	m.Evidence = m.describing(digests)
	if _, ok := files[MarkdownFile]; !ok {
		page, err := Markdown(m)
		if err != nil {
			return err
		}
		if err := add(MarkdownFile, inMemory([]byte(page))); err != nil {
			return err
		}
	}
	m.Files = make(map[string]string, len(digests))
	for name, d := range digests {
		m.Files[name] = d.sha256
	}

	statement, err := marshalStatement(m)
	if err != nil {
		return fmt.Errorf("build the proof: %w", err)
	}
	bundle, err := seal(statement, key)
	if err != nil {
		return err
	}
	if len(bundle) > MaxBundleSize {
		return errTooLarge(BundleFile, MaxBundleSize)
	}
	return put(BundleFile, bytes.NewReader(bundle))
}

// gather returns the files under portable names, having checked that they fit in one folder.
func gather(files Sources) (Sources, error) {
	if len(files) > MaxFiles {
		return nil, errTooManyFiles
	}
	proof := make(Sources, len(files))
	for name, content := range files {
		name = portableName(name)
		if !isProofPath(name) {
			return nil, fmt.Errorf("%q is not %s or a path under %s/ or %s/", name, MarkdownFile, LogsDir, ArtifactsDir)
		}
		if _, taken := proof[name]; taken {
			return nil, fmt.Errorf("two files would both be named %q; rename one", name)
		}
		proof[name] = content
	}
	for name := range proof {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, taken := proof[dir]; taken {
				return nil, fmt.Errorf("%q is both a file and a folder; rename one", dir)
			}
		}
	}
	return proof, nil
}

// describing returns a copy that agrees with the files, and has no null where the schema promises a list or a map.
func (e Evidence) describing(files map[string]digest) Evidence {
	e.Runs = append([]Run{}, e.Runs...)
	for i := range e.Runs {
		run := &e.Runs[i]
		run.Args = append([]string{}, run.Args...)
		run.Log = portableName(run.Log)
		if d, ok := files[run.Log]; ok {
			run.LogSHA256 = d.sha256
		}
	}
	e.Artifacts = slices.Clone(e.Artifacts)
	for i := range e.Artifacts {
		artifact := &e.Artifacts[i]
		artifact.Path = portableName(artifact.Path)
		if d, ok := files[artifact.Path]; ok {
			artifact.SHA256 = d.sha256
			artifact.Bytes = d.size
		}
	}
	e.Tests = slices.Clone(e.Tests)
	for i := range e.Tests {
		if e.Tests[i].Results == nil {
			e.Tests[i].Results = map[Way]Status{}
		}
	}
	return e
}
