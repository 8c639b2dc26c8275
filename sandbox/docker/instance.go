package docker

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

// exitTimeout is how long the engine gets to notice that a container has ended.
const exitTimeout = 30 * time.Second

type instance struct {
	backend   *Backend
	id, image string
	held      sandbox.Held
	stream    io.ReadWriteCloser
	// left is what remains of the current frame of output.
	left             int64
	stderr           capped.Head
	answered, closed atomic.Bool
	explain          func() error
	remove           func() error
}

func (b *Backend) start(ctx context.Context, spec sandbox.Spec, prepared string) (*instance, error) {
	if err := b.vacate(ctx, spec.Workspace); err != nil {
		return nil, err
	}
	// A cancelled request might still make a container, which nobody would then remove.
	lasting := context.WithoutCancel(ctx)
	var created struct{ ID string }
	err := b.engine.call(lasting, http.MethodPost, "/containers/create?name="+b.name(spec.Workspace),
		b.containerConfig(spec, prepared), &created)
	if isStatus(err, http.StatusConflict) {
		return nil, busy(spec.Workspace)
	} else if err != nil {
		return nil, refusedStart(err)
	}
	i := &instance{backend: b, id: created.ID}
	i.remove = sync.OnceValue(func() error { return sandbox.Typed("close", b.removeContainer(lasting, i.id)) })
	i.explain = sync.OnceValue(func() error { return i.whyEnded(lasting) })
	if err := i.attachAndStart(ctx); err != nil {
		_ = i.Close() // the failed start is the cause worth reporting
		return nil, refusedStart(err)
	}
	return i, nil
}

func refusedStart(err error) error {
	if isStatus(err, http.StatusBadRequest) {
		return &sandbox.Error{Code: sandbox.CodeUnavailable, Op: "start", Err: err}
	}
	return err
}

func (i *instance) attachAndStart(ctx context.Context) error {
	found, err := i.backend.inspect(ctx, i.id)
	if err != nil {
		return err
	}
	i.held = found.HostConfig.held()
	body, err := i.backend.engine.open(ctx, http.MethodPost, "/containers/"+i.id+"/attach?stream=1&stdin=1&stdout=1&stderr=1",
		nil, http.Header{"Connection": {"Upgrade"}, "Upgrade": {"tcp"}})
	if err != nil {
		return err
	}
	var upgraded bool
	i.stream, upgraded = body.(io.ReadWriteCloser)
	if !upgraded {
		body.Close()
		return sandbox.Errorf(sandbox.CodeUnavailable, "start",
			"the connection to the engine was not upgraded; let any proxy in between pass attach requests on")
	}
	return i.backend.engine.call(ctx, http.MethodPost, "/containers/"+i.id+"/start", nil, nil)
}

// Read takes standard output from the engine's frames: a byte for the stream, three spare, a length, and the content.
func (i *instance) Read(p []byte) (int, error) {
	const stdout = 1
	for i.left == 0 {
		var header [8]byte
		if _, err := io.ReadFull(i.stream, header[:]); err != nil {
			return 0, i.explained(err)
		}
		if size := int64(binary.BigEndian.Uint32(header[4:])); header[0] == stdout {
			i.left = size
			i.answered.Store(true)
		} else if _, err := io.CopyN(&i.stderr, i.stream, size); err != nil {
			return 0, i.explained(err)
		}
	}
	n, err := i.stream.Read(p[:min(int64(len(p)), i.left)])
	i.left -= int64(n)
	return n, i.explained(err)
}

func (i *instance) Write(p []byte) (int, error) {
	n, err := i.stream.Write(p)
	return n, i.explained(err)
}

func (i *instance) explained(err error) error {
	if err == nil || i.closed.Load() {
		return err
	}
	return i.explain()
}

func (i *instance) whyEnded(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, exitTimeout)
	defer cancel()
	err := i.backend.engine.call(ctx, http.MethodPost, "/containers/"+i.id+"/wait", nil, &struct{}{})
	found, inspectErr := i.backend.inspect(ctx, i.id)
	const killed = 128 + 9
	switch {
	case err != nil || inspectErr != nil:
		return fmt.Errorf("the stream to the container ended: %s", errors.Join(err, inspectErr).Error())
	case found.State.OOMKilled:
		return &sandbox.Error{Code: sandbox.CodeLimit, Op: "run", Limit: sandbox.Memory,
			Err: errors.New("the sandbox ran out of memory and was ended")}
	case !i.answered.Load() && found.State.ExitCode != killed:
		return sandbox.Errorf(sandbox.CodeUnavailable, "start", "the guest does not run in %s (exit code %d: %s); "+
			"check that it is a Linux build of this version of Errand, for the image's architecture",
			i.image, found.State.ExitCode, &i.stderr)
	}
	return fmt.Errorf("the container ended (exit code %d): %s", found.State.ExitCode, &i.stderr)
}

func (i *instance) Held() sandbox.Held { return i.held }

func (i *instance) Close() error {
	if !i.closed.Swap(true) && i.stream != nil {
		i.stream.Close()
	}
	return i.remove()
}
