package github

import "errors"

const opOpenPull = "open the pull request"

// MayLag reports whether a refusal is one that GitHub also gives for some seconds after a push, until its API has seen it.
func MayLag(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && errors.Is(e, ErrRejected) && e.says("no commit found", "head invalid", "no commits between")
}

// LacksBranch reports whether a pull request was refused in a way that means that its base or its head may be gone.
func LacksBranch(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Op == opOpenPull && (errors.Is(e, ErrNotFound) || e.says("base invalid", "head invalid", "must be a branch"))
}
