package settings

// Toolchains says whether those that a sandbox lacks are fetched. Channel is conda-forge, or the address of a mirror.
type Toolchains struct {
	Fetch   bool
	Channel string
}
