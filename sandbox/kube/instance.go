package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
	"github.com/errand-bot/errand/sandbox/internal/image"
)

const (
	// execProtocol starts each message with the number of its channel.
	execProtocol  = "v4.channel.k8s.io"
	stdin, stdout = 0, 1
	maxMessage    = 4 << 20
	// exitTimeout is how long the cluster gets to say why a pod has ended.
	exitTimeout = 10 * time.Second
)

// instance is a pod with an exec session. An attach would be simpler, but the node copies its stream into the logs,
// source code and all.
type instance struct {
	backend *Backend
	// lasting is the context of the start, without its end.
	lasting context.Context
	pod     pod
	limits  sandbox.Limits
	conn    *websocket.Conn
	unread  []byte
	stderr  capped.Head
}

func (b *Backend) connect(ctx context.Context, p pod, limits sandbox.Limits) (*instance, error) {
	if err := b.awaitRunning(ctx, p); err != nil {
		return nil, err
	}
	query := url.Values{
		"container": {containerName}, "command": {image.GuestPath, "guest", "connect"},
		"stdin": {"true"}, "stdout": {"true"}, "stderr": {"true"},
	}
	dialing, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	conn, response, err := websocket.Dial(dialing, b.api.pods+"/"+p.Metadata.Name+"/exec?"+query.Encode(), //nolint:bodyclose // Dial does
		&websocket.DialOptions{HTTPClient: b.api.client, Subprotocols: []string{execProtocol}})
	if err != nil && response != nil && response.StatusCode != http.StatusSwitchingProtocols {
		return nil, refusalOf(response)
	} else if err != nil {
		return nil, sandbox.Unreachable("connect to a pod", "%w", err)
	}
	conn.SetReadLimit(maxMessage)
	return &instance{backend: b, lasting: context.WithoutCancel(ctx), pod: p, limits: limits, conn: conn}, nil
}

func (b *Backend) awaitRunning(ctx context.Context, p pod) error {
	// One failed pull may pass, so ErrImagePull is left to the kubelet until it starts to back off.
	hopeless := []string{"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError"}
	p, err := b.await(ctx, p, b.config.StartTimeout, func(p pod) bool {
		return p.Status.Phase == "Running" || p.Status.ended() || p.Status.has(hopeless...)
	})
	switch {
	case err != nil:
		return err
	case p.Status.has(hopeless...):
		return sandbox.Errorf(sandbox.CodeUnavailable, "start", "the pod is %s; check sandbox.image and "+
			"sandbox.kubernetes.image_pull_secrets", p.Status.describe())
	case p.Status.has("StartError", "ContainerCannotRun", "Error"):
		return sandbox.Errorf(sandbox.CodeUnavailable, "start", "the guest does not run (%s); put a Linux build of this "+
			"version of Errand at %s in the image, or name an image that has one in sandbox.kubernetes.guest_image",
			p.Status.describe(), p.Spec.InitContainers[0].Command[0])
	case p.Status.ended():
		return sandbox.Unreachable("start", "the pod is %s", p.Status.describe())
	}
	return nil
}

func (i *instance) Read(p []byte) (int, error) {
	for len(i.unread) == 0 {
		_, message, err := i.conn.Read(context.Background())
		switch {
		case err != nil:
			return 0, err
		case len(message) == 0:
		case message[0] == stdout:
			i.unread = message[1:]
		default:
			_, _ = i.stderr.Write(message[1:])
		}
	}
	n := copy(p, i.unread)
	i.unread = i.unread[n:]
	return n, nil
}

func (i *instance) Write(p []byte) (int, error) {
	if err := i.conn.Write(context.Background(), websocket.MessageBinary, append([]byte{stdin}, p...)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (i *instance) Explain(error, bool) error {
	last, _ := i.backend.await(i.lasting, i.pod, exitTimeout, func(p pod) bool { return p.Status.ended() }) // it may live on, or be gone
	if last.Status.has("OOMKilled") {
		return sandbox.OutOfMemory()
	}
	return fmt.Errorf("the stream to the pod ended (%s): %s", last.Status.describe(), &i.stderr)
}

// Landmark implements sandbox.Firewalled. It asks the API server for the pod, and returns the address that answered.
func (i *instance) Landmark(ctx context.Context) (netip.AddrPort, error) {
	var remote string
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { remote = got.Conn.RemoteAddr().String() }}
	if _, err := i.backend.get(httptrace.WithClientTrace(ctx, trace), i.pod.Metadata.Name); err != nil {
		return netip.AddrPort{}, sandbox.Typed("probe", err)
	}
	address, err := netip.ParseAddrPort(remote)
	return address, sandbox.Typed("probe", err)
}

func (i *instance) Held() sandbox.Held {
	ofPod := sandbox.Limits{MemoryBytes: i.limits.MemoryBytes, CPUs: i.limits.CPUs}
	return sandbox.Held{NoNewPrivs: true, Limits: ofPod.HeldBy(sandbox.ByCgroup)}
}

func (i *instance) Close() error {
	_ = i.conn.CloseNow() // fails if it is closed already
	return sandbox.Typed("close", i.backend.delete(i.lasting, i.pod))
}
