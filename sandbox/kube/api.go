package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/errand-bot/errand/sandbox"
)

const requestTimeout = time.Minute

// api calls one namespace of a cluster. client-go finds the cluster and authenticates; its typed clients are left out,
// because they link every type of the API for the sake of two.
type api struct {
	client *http.Client
	// pods and policies are the addresses of those collections.
	pods, policies string
}

func newAPI(config Config) (*api, error) {
	cluster, err := findCluster(config)
	if err != nil {
		return nil, fmt.Errorf("%w; set sandbox.kubernetes.kubeconfig, or run Errand in the cluster with a service account", err)
	}
	cluster.UserAgent = "errand"
	cluster.NextProtos = []string{"http/1.1"} // for the WebSocket
	client, err := rest.HTTPClientFor(cluster)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(cluster)
	if err != nil {
		return nil, err
	}
	return &api{
		client:   client,
		pods:     server.JoinPath("api/v1/namespaces", config.Namespace, "pods").String(),
		policies: server.JoinPath("apis/networking.k8s.io/v1/namespaces", config.Namespace, "networkpolicies").String(),
	}, nil
}

// findCluster never reads ~/.kube/config unasked: its current context may be any cluster.
func findCluster(config Config) (*rest.Config, error) {
	if config.Kubeconfig == "" {
		return rest.InClusterConfig()
	}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: config.Kubeconfig},
		&clientcmd.ConfigOverrides{CurrentContext: config.Context},
	).ClientConfig()
}

// refusal is an answer of the API server's that is not a success.
type refusal struct{ metav1.Status }

func (r *refusal) Error() string {
	return fmt.Sprintf("the cluster answered %d: %s", r.Code, r.Message)
}

func isStatus(err error, code int32) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.Code == code
}

// call sends in and decodes the answer into out. Either may be nil.
func (a *api) call(ctx context.Context, method, address string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(bounded, method, address, &body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if ctx.Err() != nil && err != nil {
		return ctx.Err()
	} else if err != nil {
		return sandbox.Unreachable("reach Kubernetes", "%w; check that the cluster is up, and sandbox.kubernetes.kubeconfig", err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return refusalOf(response)
	}
	if out == nil {
		return nil
	}
	if err := json.NewDecoder(response.Body).Decode(out); err != nil {
		return fmt.Errorf("read the cluster's answer to %s %s: %w", method, request.URL.Path, err)
	}
	return nil
}

func refusalOf(response *http.Response) error {
	refused := &refusal{}
	_ = json.NewDecoder(io.LimitReader(response.Body, 16<<10)).Decode(&refused.Status) // a proxy may send no JSON
	refused.Code = int32(response.StatusCode)
	const op = "call Kubernetes"
	switch code := response.StatusCode; {
	case code == http.StatusTooManyRequests, code >= http.StatusInternalServerError,
		code == http.StatusForbidden && strings.Contains(refused.Message, "exceeded quota"):
		return sandbox.Unreachable(op, "%w", refused)
	case code == http.StatusNotFound, code == http.StatusConflict:
		return refused
	}
	return sandbox.Errorf(sandbox.CodeUnavailable, op, "%w; check sandbox.kubernetes, and give Errand's account the role "+
		"that docs/backends.md lists", refused)
}
