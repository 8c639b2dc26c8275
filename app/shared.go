package app

import (
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
)

// Shared says where the servers keep their common state, with the secrets that lead there.
func Shared(cfg *config.Config) (shared jobs.Shared, err error) {
	shared.Database = jobs.Postgres{URL: string(cfg.Database), Patience: cfg.TakeoverAfter}
	if shared.Database.Password, err = cfg.DatabasePassword(); err != nil {
		return shared, err
	}
	// The signing key is sealed with a key that all servers have: the credentials' key, or failing that the App's.
	shared.Sealing = []string{cfg.CredentialsKeyFile, cfg.GitHub.PrivateKeyFile}
	s := cfg.Storage
	shared.Storage = jobs.Bucket{URL: s.URL, Endpoint: s.Endpoint, Region: s.Region, AccessKeyID: s.AccessKeyID}
	shared.Storage.SecretAccessKey, err = s.SecretAccessKey()
	return shared, err
}
