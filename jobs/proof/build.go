package proof

import (
	"fmt"
	"path"
	"slices"
)

// Build signs a manifest and returns every file of its proof. It changes neither argument.
//
// files holds what is to be published under logs/ and artifacts/, and proof.md, which is otherwise rendered by
// [Markdown]. Build fills in [Manifest.Files], and gives each run and artifact whose file is there the hash of
// those bytes, since redaction may have changed them. Awkward characters in paths are percent-escaped.
func Build(m Manifest, files Files, key *Key) (Files, error) {
	proof, err := gather(files)
	if err != nil {
		return nil, fmt.Errorf("build the proof: %w", err)
	}
	m.Evidence = m.describing(proof)
	if _, ok := proof[MarkdownFile]; !ok {
		page, err := Markdown(m)
		if err != nil {
			return nil, err
		}
		proof[MarkdownFile] = []byte(page)
	}
	m.Files = make(map[string]string, len(proof))
	for name, content := range proof {
		if len(content) > MaxFileSize {
			return nil, errTooLarge(name, MaxFileSize)
		}
		m.Files[name] = hashOf(content)
	}
	if len(m.Files) > MaxFiles {
		return nil, errTooManyFiles
	}

	statement, err := marshalStatement(m)
	if err != nil {
		return nil, fmt.Errorf("build the proof: %w", err)
	}
	if proof[BundleFile], err = seal(statement, key); err != nil {
		return nil, err
	}
	if len(proof[BundleFile]) > MaxBundleSize {
		return nil, errTooLarge(BundleFile, MaxBundleSize)
	}
	return proof, nil
}

// gather returns the files under portable names, having checked that they fit in one folder.
func gather(files Files) (Files, error) {
	proof := make(Files, len(files)+2)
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
func (e Evidence) describing(files Files) Evidence {
	e.Runs = append([]Run{}, e.Runs...)
	for i := range e.Runs {
		run := &e.Runs[i]
		run.Args = append([]string{}, run.Args...)
		run.Log = portableName(run.Log)
		if content, ok := files[run.Log]; ok {
			run.LogSHA256 = hashOf(content)
		}
	}
	e.Artifacts = slices.Clone(e.Artifacts)
	for i := range e.Artifacts {
		artifact := &e.Artifacts[i]
		artifact.Path = portableName(artifact.Path)
		if content, ok := files[artifact.Path]; ok {
			artifact.SHA256, artifact.Bytes = hashOf(content), int64(len(content))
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
