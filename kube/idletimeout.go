package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// idleTimeouts say how long a server may send nothing, before the header and within the body. Zero means no limit.
type idleTimeouts struct{ header, body time.Duration }

type idleTimeoutsKey struct{}

func withIdleTimeouts(ctx context.Context, s idleTimeouts) context.Context {
	return context.WithValue(ctx, idleTimeoutsKey{}, s)
}

func idleTimeoutsOf(ctx context.Context) idleTimeouts {
	s, _ := ctx.Value(idleTimeoutsKey{}).(idleTimeouts)
	return s
}

var errIdle = errors.New("the server sent nothing")

// idleTimeoutTransport cancels a request whose server sends nothing. It sits below the credential plugins, and its
// timer runs only during a read, so neither a slow login nor a slow consumer counts against the server.
type idleTimeoutTransport struct{ next http.RoundTripper }

func (g idleTimeoutTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	limit := idleTimeoutsOf(req.Context())
	ctx, cancel := context.WithCancelCause(req.Context())
	timer := time.AfterFunc(limit.header, func() { cancel(errIdle) })
	resp, err := g.next.RoundTrip(req.WithContext(ctx))
	timer.Stop()
	if err != nil {
		err = explainIdle(ctx, err, limit.header)
		cancel(nil)
		return nil, err
	}
	resp.Body = &idleTimeoutBody{body: resp.Body, ctx: ctx, cancel: cancel, timer: timer, limit: limit.body}
	return resp, nil
}

type idleTimeoutBody struct {
	body   io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	limit  time.Duration
}

func (b *idleTimeoutBody) Read(p []byte) (int, error) {
	if b.limit > 0 {
		b.timer.Reset(b.limit)
		defer b.timer.Stop()
	}
	n, err := b.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = explainIdle(b.ctx, err, b.limit)
	}
	return n, err
}

func (b *idleTimeoutBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}

func explainIdle(ctx context.Context, err error, limit time.Duration) error {
	if errors.Is(context.Cause(ctx), errIdle) {
		return fmt.Errorf("%w for %s", errIdle, limit)
	}
	return err
}
