package docker

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

// exitTimeout is how long the engine gets to notice that a container has ended.
const exitTimeout = 30 * time.Second

// instance is a container to whose standard streams the server is attached.
type instance struct {
	io.ReadWriteCloser
	backend *Backend
	// lasting is the context of the start, without its end.
	lasting   context.Context
	id, image string
	held      sandbox.Held
	// left is what remains of the current frame of output.
	left   int64
	stderr capped.Head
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
		return nil, sandbox.Busy(spec.Workspace)
	} else if err != nil {
		return nil, refusedStart(err)
	}
	i := &instance{backend: b, lasting: lasting, id: created.ID}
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
	i.ReadWriteCloser, upgraded = body.(io.ReadWriteCloser)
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
	frames := i.ReadWriteCloser
	for i.left == 0 {
		var header [8]byte
		if _, err := io.ReadFull(frames, header[:]); err != nil {
			return 0, err
		}
		if size := int64(binary.BigEndian.Uint32(header[4:])); header[0] == stdout {
			i.left = size
		} else if _, err := io.CopyN(&i.stderr, frames, size); err != nil {
			return 0, err
		}
	}
	n, err := frames.Read(p[:min(int64(len(p)), i.left)])
	i.left -= int64(n)
	return n, err
}

func (i *instance) Explain(_ error, answered bool) error {
	ctx, cancel := context.WithTimeout(i.lasting, exitTimeout)
	defer cancel()
	err := i.backend.engine.call(ctx, http.MethodPost, "/containers/"+i.id+"/wait", nil, &struct{}{})
	found, inspectErr := i.backend.inspect(ctx, i.id)
	const killed = 128 + 9
	switch {
	case err != nil || inspectErr != nil:
		return fmt.Errorf("the stream to the container ended: %s", errors.Join(err, inspectErr).Error())
	case found.State.OOMKilled:
		return sandbox.OutOfMemory()
	case !answered && found.State.ExitCode != killed:
		return sandbox.Errorf(sandbox.CodeUnavailable, "start", "the guest does not run in %s (exit code %d: %s); "+
			"check that it is a Linux build of this version of Errand, for the image's architecture",
			i.image, found.State.ExitCode, &i.stderr)
	}
	return fmt.Errorf("the container ended (exit code %d): %s", found.State.ExitCode, &i.stderr)
}

func (i *instance) Held() sandbox.Held { return i.held }

func (i *instance) Close() error {
	if i.ReadWriteCloser != nil {
		i.ReadWriteCloser.Close()
	}
	return sandbox.Typed("close", i.backend.removeContainer(i.lasting, i.id))
}
