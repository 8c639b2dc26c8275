package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADatabasePasswordIsUsedButNeverPrinted(t *testing.T) {
	for _, address := range []string{"postgres://errand:hush-now@db/errand?sslmode=require", "postgresql://db/errand?password=hush-now&user=errand"} {
		c, err := Parse("errand.yml", []byte("database: "+address))
		require.NoError(t, err)
		require.Equal(t, address, string(c.Database))
		printed, err := c.YAML()
		require.NoError(t, err)
		require.Contains(t, string(printed), "db/errand?")
		require.NotContains(t, string(printed), "hush-now")
	}
}

func TestSettingsForSeveralServersThatCannotWork(t *testing.T) {
	const database = "database: postgres://db/errand\n"
	for file, want := range map[string]string{
		"storage: {url: s3://bucket}":                              "storage.url is for an installation on PostgreSQL",
		"database_password_file: password":                         "means nothing without database",
		"takeover_after: 1s":                                       "must be at least 3s",
		database + "storage: {url: 'https://s3.example.com/b'}":    "a server's address goes in storage.endpoint",
		database + "storage: {url: s3://bucket/../other}":          "must be s3://BUCKET",
		database + "storage: {url: s3://b, endpoint: minio:9000}":  "storage.endpoint must be a full address",
		database + "storage: {url: s3://bucket, access_key_id: a}": "needs both access_key_id and secret_access_key_file",
	} {
		_, err := Parse("errand.yml", []byte(file))
		require.ErrorContains(t, err, want, file)
	}
}
