//go:build slow

package deploy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/app/config"
)

const (
	chart    = folder + "helm/errand"
	required = "image=errand:1,sandboxImage=errand-sandbox:1,config.github.app_id=1234567"
)

var serverKinds = []string{"ServiceAccount", "ConfigMap", "PersistentVolumeClaim", "Service", "Deployment"}

// object has the fields, of any kind of object, that the tests look at.
type object struct {
	Kind     string
	Metadata struct{ Name, Namespace string }
	Data     map[string]string
	Rules    []struct{ Resources, Verbs []string }
	Subjects []struct{ Name, Namespace string }
	HasToken bool `yaml:"automountServiceAccountToken"`
	Spec     struct {
		Replicas        int
		Resources       struct{ Requests struct{ Storage string } }
		PolicyTypes     []string `yaml:"policyTypes"`
		Ingress, Egress []any
		Rules           []struct {
			HTTP struct {
				Paths []struct {
					Path    string
					Backend struct{ Service struct{ Name string } }
				}
			}
		}
	}
}

// render lints the chart, and returns its objects by kind, with the operator's file among them checked.
func render(t *testing.T, values string) (map[string]object, *config.Config) {
	flags := []string{"--namespace", "tools", "--set", required, "--values", write(t, "values.yaml", values)}
	assert.Contains(t, must(t, append([]string{"helm", "lint", "--strict", chart}, flags...)...), "0 chart(s) failed")
	objects := map[string]object{}
	for document := range strings.SplitSeq(must(t, append([]string{"helm", "template", "errand", chart}, flags...)...), "\n---\n") {
		var one object
		require.NoError(t, yaml.Unmarshal([]byte(document), &one), document)
		objects[one.Kind] = one
	}
	return objects, checked(t, objects["ConfigMap"].Data["errand.yml"])
}

func TestTheChartForOneServer(t *testing.T) {
	t.Parallel()
	objects, cfg := render(t, "config: {limits: {unpriced_tokens: 30000000}, profiles: {plain: {}}}")
	assert.EqualValues(t, 30_000_000, cfg.Limits.UnpricedTokens)
	assert.Equal(t, "errand-sandbox:1", cfg.Sandbox.Image)
	volume, err := humanize.ParseBytes(objects["PersistentVolumeClaim"].Spec.Resources.Requests.Storage)
	require.NoError(t, err)
	assert.Less(t, uint64(cfg.Limits.TotalDisk), volume, "the cap comes before a full disk")
	assert.ElementsMatch(t, append([]string{"Namespace", "NetworkPolicy", "Role", "RoleBinding"}, serverKinds...), slices.Collect(maps.Keys(objects)))

	assert.NotEqual(t, "tools", cfg.Sandbox.Kubernetes.Namespace)
	for _, kind := range []string{"Role", "RoleBinding", "NetworkPolicy"} {
		assert.Equal(t, cfg.Sandbox.Kubernetes.Namespace, objects[kind].Metadata.Namespace, kind)
	}
	assert.True(t, objects["ServiceAccount"].HasToken)
	assert.Equal(t, []struct{ Name, Namespace string }{objects["ServiceAccount"].Metadata}, objects["RoleBinding"].Subjects)
	assert.Equal(t, "[{[pods] [get list create delete]} {[pods/exec] [get create]} {[networkpolicies] [list]}]", fmt.Sprint(objects["Role"].Rules))
	policy := objects["NetworkPolicy"].Spec
	assert.Equal(t, []string{"Ingress", "Egress"}, policy.PolicyTypes)
	assert.Empty(t, slices.Concat(policy.Ingress, policy.Egress))
}

func TestTheChartForSeveralServers(t *testing.T) {
	t.Parallel()
	objects, cfg := render(t, `
replicas: 3
ingress: {host: errand.example.com, tlsSecret: tls, className: public}
config:
  database: postgres://errand@db.example.com/errand?sslmode=require
  database_password_file: database-password
  storage: {url: "s3://errand-blobs", region: eu-west-1}`)
	assert.Equal(t, 3, objects["Deployment"].Spec.Replicas)
	assert.NotContains(t, objects, "PersistentVolumeClaim")
	assert.Equal(t, "/etc/errand/credentials.key", cfg.CredentialsKeyFile)
	assert.Equal(t, "https://errand.example.com", cfg.PublicURL)
	assert.Equal(t, "[{{[{/metrics {{errand-closed}}} {/ {{errand}}}]}}]", fmt.Sprint(objects["Ingress"].Spec.Rules))
}

func TestTheChartGivesAnotherBackendNoRights(t *testing.T) {
	t.Parallel()
	objects, _ := render(t, `config: {sandbox: {backend: docker, image: tools, docker: {host: "tcp://engine.example.com:2376", cert_dir: .}}}`)
	assert.ElementsMatch(t, serverKinds, slices.Collect(maps.Keys(objects)))
	assert.False(t, objects["ServiceAccount"].HasToken)
}

func TestTheChartRefusesWhatWouldNotWork(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		"replicas=2":                          "several servers need config.database",
		"sandboxImage=":                       "sandboxImage is missing",
		"config.github.app_id=0":              "app_id is missing",
		"sandboxes.namespace=default":         "is the server's own",
		"config.database=postgres://a:b@db/c": "holds a password",
	} {
		_, complaint, err := try(t, "helm", "template", "errand", chart, "--set", required, "--set", value)
		assert.Error(t, err, value)
		assert.Contains(t, complaint, want)
	}
}
