package app

import (
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
)

// Cluster says where the servers keep their common state, with the secrets that lead there.
func Cluster(cfg *config.Config) (cluster jobs.Cluster, err error) {
	cluster.Database = jobs.Postgres{URL: string(cfg.Database), IdleTimeout: cfg.TakeoverAfter}
	if cluster.Database.Password, err = cfg.DatabasePassword(); err != nil {
		return cluster, err
	}
	// The signing key is sealed with a key that all servers have: the credentials' key, or failing that the App's.
	cluster.Sealing = []string{cfg.CredentialsKeyFile, cfg.GitHub.PrivateKeyFile}
	s := cfg.Storage
	cluster.Storage = jobs.Bucket{URL: s.URL, Endpoint: s.Endpoint, Region: s.Region, AccessKeyID: s.AccessKeyID}
	cluster.Storage.SecretAccessKey, err = s.SecretAccessKey()
	return cluster, err
}
