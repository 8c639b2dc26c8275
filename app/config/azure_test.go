package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAzureSettingsThatCannotWork(t *testing.T) {
	for section, want := range map[string]string{
		"{backend: azure}":                          "needs sandbox.azure.subscription",
		"{azure: {region: evil.example/}}":          "must be a region's short name",
		"{azure: {endpoint: 'http://example.com'}}": "would carry Azure's token unencrypted",
		"{azure: {disk: node-24, disk_id: a}}":      "remove one of them",
		"{azure: {credentials: [a]}}":               "list their hosts in sandbox.azure.hosts",
		"{azure: {hosts: ['*']}}":                   "must be a host",
	} {
		_, err := Parse("errand.yml", []byte("sandbox: "+section))
		require.ErrorContains(t, err, want, section)
	}
}
