package policy

// FileNames returns the paths at which a repository may have its file, the usual one first.
func FileNames() []string { return []string{fileName, alternateFileName} }
