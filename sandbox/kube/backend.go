// Package kube is the sandbox backend that runs a pod for each sandbox. A workspace lasts only as long as its pod, whose
// name is the lock on it.
//
// A pod always has a network interface, so before each start the backend makes sure that the namespace's policies deny
// it all traffic. A cluster may accept a policy and not enforce it, which [sandbox.Sandbox.CheckSealed] finds out.
package kube

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/image"
)

const (
	pollInterval = 250 * time.Millisecond
	// deleteTimeout is how long a node gets to confirm that a pod has ended.
	deleteTimeout = 2 * time.Minute
)

// Config configures a Backend.
type Config struct {
	// Kubeconfig is a file, or empty for the service account of the pod that the server runs in.
	Kubeconfig, Context string
	Namespace           string
	// Image is the default one, and Images are those that a Spec may name.
	Image  string
	Images map[string]string
	// Guest is the path of the guest in GuestImage, which is by default the sandbox's own image.
	Guest, GuestImage string
	// Isolation is what the operator says that RuntimeClass gives. The default is a container's.
	RuntimeClass     string
	Isolation        sandbox.Isolation
	NodeSelector     map[string]string
	ImagePullSecrets []string
	// Requests are what the scheduler reserves. Only memory and CPU count, and never above a sandbox's limits.
	Requests sandbox.Limits
	// StartTimeout is how long a pod may take to be scheduled, pull its images and start.
	StartTimeout time.Duration
}

// Backend starts pods.
type Backend struct {
	config Config
	api    *api
}

// New finds the cluster. It does not call it.
func New(config Config) (*Backend, error) {
	api, err := newAPI(config)
	if err != nil {
		return nil, &sandbox.Error{Code: sandbox.CodeUnavailable, Op: "set up Kubernetes", Err: err}
	}
	return &Backend{config: config, api: api}, nil
}

// Traits implements sandbox.Backend.
func (b *Backend) Traits() sandbox.Traits {
	return sandbox.Traits{
		Name: "kubernetes", Isolation: cmp.Or(b.config.Isolation, sandbox.IsolationContainer),
		Egress: sandbox.EveryEgressMode(), Capabilities: []sandbox.Capability{sandbox.Images},
	}
}

// podName is the same for a workspace each time, so the cluster refuses it a second pod.
func podName(workspace string) string {
	return fmt.Sprintf("errand-%.12x", sha256.Sum256([]byte(workspace)))
}

// Start implements sandbox.Backend.
func (b *Backend) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	if spec.MustExist {
		return nil, sandbox.NoWorkspace(spec.Workspace)
	}
	reference, err := image.Choose(spec.Image, b.config.Image, b.config.Images)
	if err != nil {
		return nil, err
	}
	if err := b.denyAll(ctx); err != nil {
		return nil, sandbox.Typed("start", err)
	}
	if err := b.Remove(ctx, spec.Workspace); err != nil {
		return nil, err
	}
	// A cancelled request might still make a pod, which nobody would then remove.
	lasting := context.WithoutCancel(ctx)
	var created pod
	err = b.api.call(lasting, http.MethodPost, b.api.pods+strictly, b.pod(spec, reference), &created)
	if isStatus(err, http.StatusConflict) {
		return nil, sandbox.Busy(spec.Workspace)
	} else if err != nil {
		return nil, sandbox.Typed("start", err)
	}
	started, err := b.connect(ctx, created, spec.Limits)
	if err != nil {
		_ = b.delete(lasting, created) // the failed start is the cause worth reporting
		return nil, cmp.Or(ctx.Err(), sandbox.Typed("start", err))
	}
	return started, nil
}

// strictly makes the cluster refuse a field that it does not know, rather than drop it.
const strictly = "?fieldValidation=Strict"

func (b *Backend) get(ctx context.Context, name string) (pod, error) {
	var found pod
	err := b.api.call(ctx, http.MethodGet, b.api.pods+"/"+name, nil, &found)
	return found, err
}

// inUse is false for a pod that a killed server left: its guest ends by itself, unless it never starts.
func (b *Backend) inUse(p pod) bool {
	if p.Status.Phase == "Pending" {
		return time.Since(p.Metadata.CreationTimestamp.Time) < b.config.StartTimeout+time.Minute
	}
	return !p.Status.ended()
}

// List implements sandbox.Backend.
func (b *Backend) List(ctx context.Context) ([]sandbox.Workspace, error) {
	var pods struct{ Items []pod }
	if err := b.api.call(ctx, http.MethodGet, b.api.pods+"?labelSelector="+nameLabel+"%3D"+nameValue, nil, &pods); err != nil {
		return nil, sandbox.Typed("list", err)
	}
	var all []sandbox.Workspace
	for _, p := range pods.Items {
		if id := p.Metadata.Annotations[workspaceAnnotation]; podName(id) == p.Metadata.Name {
			all = append(all, sandbox.Workspace{ID: id, Running: b.inUse(p), LastUsed: p.Metadata.CreationTimestamp.Time})
		}
	}
	sandbox.SortWorkspaces(all)
	return all, nil
}

// Remove implements sandbox.Backend.
func (b *Backend) Remove(ctx context.Context, workspace string) error {
	if err := sandbox.CheckWorkspaceID(workspace); err != nil {
		return err
	}
	found, err := b.get(ctx, podName(workspace))
	switch {
	case isStatus(err, http.StatusNotFound):
		return nil
	case err == nil && b.inUse(found):
		return sandbox.Busy(workspace)
	case err == nil:
		err = b.delete(ctx, found)
	}
	return sandbox.Typed("remove", err)
}

// Evict implements sandbox.Evictor. It does not wait for the node, which may be what has failed: the pod has nothing
// that the next one shares.
func (b *Backend) Evict(ctx context.Context, workspace string) error {
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	err := b.api.call(ctx, http.MethodDelete, b.api.pods+"/"+podName(workspace), options, nil)
	if isStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// delete returns once the pod has gone. With a grace period of zero it would vanish while its processes still ran.
func (b *Backend) delete(ctx context.Context, p pod) error {
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(1)), Preconditions: &metav1.Preconditions{UID: &p.Metadata.UID}}
	err := b.api.call(ctx, http.MethodDelete, b.api.pods+"/"+p.Metadata.Name, options, nil)
	if err == nil {
		_, err = b.await(ctx, p, deleteTimeout, func(pod) bool { return false })
	}
	if isStatus(err, http.StatusNotFound) || isStatus(err, http.StatusConflict) {
		return nil
	}
	return err
}

// await polls a pod until done accepts it, and returns it as last seen. One that has gone is http.StatusNotFound.
func (b *Backend) await(ctx context.Context, p pod, timeout time.Duration, done func(pod) bool) (pod, error) {
	for deadline := time.Now().Add(timeout); ; {
		now, err := b.get(ctx, p.Metadata.Name)
		if err != nil {
			return p, err
		}
		if now.Metadata.UID != p.Metadata.UID {
			return p, &refusal{metav1.Status{Code: http.StatusNotFound, Message: "the pod was replaced"}}
		}
		p = now
		if done(p) {
			return p, nil
		}
		if time.Now().After(deadline) {
			return p, sandbox.Unreachable("wait for a pod", "after %s it is still %s; see `kubectl -n %s get events`",
				timeout, p.Status.describe(), b.config.Namespace)
		}
		select {
		case <-ctx.Done():
			return p, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}
