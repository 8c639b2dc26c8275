package report

// The tests stand outside the package, so that they can hold the ecosystems' readers to the same limits.
const (
	MaxName     = maxName
	MaxBroken   = maxBroken
	MaxElements = maxElements
	MaxObjects  = maxObjects
)
