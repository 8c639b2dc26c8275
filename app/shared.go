package app

import (
	"context"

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

// openJobs opens a service on the database and the blobs that the settings name.
func openJobs(ctx context.Context, cfg *config.Config, service jobs.Config) (_ *jobs.Service, err error) {
	if service.Shared, err = Shared(cfg); err != nil {
		return nil, err
	}
	service.TakeoverAfter = cfg.TakeoverAfter
	for _, secret := range []string{service.Shared.Database.Password, service.Shared.Storage.SecretAccessKey} {
		// A password such as "postgres" must not have that word struck from every log and pull request.
		if len(secret) >= 16 {
			service.Secrets = append(service.Secrets, secret)
		}
	}
	return jobs.Open(ctx, service)
}
