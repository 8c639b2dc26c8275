//go:build slow

// Package cluster tests several servers on a real PostgreSQL and a real S3-compatible store.
package cluster

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/clustertest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestSeveralServers(t *testing.T) {
	s := services{postgres: clustertest.Postgres(t), s3: clustertest.S3(t)}
	for name, test := range map[string]func(*testing.T, services){
		"soak":      testSoak,
		"any":       testAnyServerDoesAnything,
		"duplicate": testTheCommentOfAStalledServerIsRemoved,
		"schedule":  testAScheduleFiresOnce,
		"poll":      testOneServerPolls,
		"local":     testALocalRunSaysHowToVerifyItsProof,
		"secrets":   testACredentialServesEveryServer,
		"migrate":   testAnInstallationMovesAndIsBackedUp,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, s) })
	}
}

type services struct {
	postgres *clustertest.PostgresServer
	s3       string
}

// site is an empty database and an empty part of the bucket.
type site struct {
	shared jobs.Cluster
	// database and storage are settings.
	database, storage string
}

func (s services) newSite(t *testing.T) site {
	secret := filepath.Join(t.TempDir(), "s3-secret")
	require.NoError(t, os.WriteFile(secret, []byte(clustertest.SecretAccessKey+"\n"), 0o600))
	shared := jobs.Cluster{Database: jobs.Postgres{URL: s.postgres.NewDatabase(t)}, Storage: jobs.Bucket{
		URL: "s3://" + clustertest.Bucket + "/" + rand.Text(), Endpoint: s.s3,
		AccessKeyID: clustertest.AccessKeyID, SecretAccessKey: clustertest.SecretAccessKey,
	}}
	return site{
		shared:   shared,
		database: fmt.Sprintf("database: %q\n", shared.Database.URL),
		storage: fmt.Sprintf("storage: {url: %q, endpoint: %q, access_key_id: %s, secret_access_key_file: %q}\n",
			shared.Storage.URL, s.s3, clustertest.AccessKeyID, secret),
	}
}

// machines returns a world and its peers on a new site, with no server running.
func (s services) machines(t *testing.T, count int, options e2e.Options) []*e2e.World {
	site := s.newSite(t)
	options.Settings = site.database + site.storage + options.Settings
	options.Stopped = true
	all := []*e2e.World{e2e.New(t, options)}
	all[0].Cluster = site.shared
	for len(all) < count {
		all = append(all, all[0].Peer(options.Settings))
	}
	return all
}

// receive has GitHub send its webhooks to one server.
func receive(w *e2e.World) {
	w.GitHub.SetWebhookURL(w.URL + "/webhook")
	w.GitHub.DropWebhooks(false)
}
