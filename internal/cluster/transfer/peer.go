package transfer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// peerTransfer is one TCP connection from a host to another.
type peerTransfer struct {
	from, to Host
	consumer consumer
	greeting string
	// parts are what the sender sends: paths of programs, or digests of layers. size is their sum.
	parts []string
	size  int64
	// frame, unless it is empty, comes over SSH, and the parts fill its gaps.
	frame bundle.Frame
}

func newGreeting() string { return rand.Text()[:16] }

// peerError reports a transfer between hosts that failed, in a way that one from elsewhere might not.
type peerError struct {
	from, to string
	// port is set if the sender could not connect to it.
	port  uint16
	cause string
}

func (e *peerError) Error() string {
	if e.port != 0 {
		return fmt.Sprintf("%s cannot reach TCP port %d of %s: %s", e.from, e.port, e.to, e.cause)
	}
	return fmt.Sprintf("a transfer from %s to %s failed: %s", e.from, e.to, e.cause)
}

func (e *peerError) remedy() string {
	if e.port == 0 {
		return ""
	}
	return "open that port between the hosts, or set spec.directTransfer"
}

// sendLimit is more than accept.sh waits in all.
func (t *peerTransfer) sendLimit() time.Duration { return time.Duration(2+t.size>>24) * time.Minute }

// run carries the transfer out. The scripts limit the time for sending, but not that of the consumer.
func (t *peerTransfer) run(ctx context.Context) error {
	return unlessStalled(ctx, t.sendLimit()+stallLimit, t.consumer, func(ctx context.Context, _ func()) error {
		return t.connect(ctx)
	})
}

// connect starts the receiver and, once that listens, the sender. Only the receiver can tell whether it worked.
func (t *peerTransfer) connect(ctx context.Context) error {
	transferCtx, stop := context.WithCancel(ctx)
	defer stop()
	log := &listenerLog{listening: make(chan struct{})}
	received, sent := make(chan error, 1), make(chan error, 1)
	var receiving sync.WaitGroup
	receiving.Go(func() {
		_, err := t.to.Conn.Run(transferCtx, t.receiver(log))
		received <- err
	})
	for listening := log.listening; ; {
		select {
		case <-listening:
			listening = nil
			go func() {
				_, err := t.from.Conn.Run(transferCtx, t.sender())
				sent <- err
			}()
		case err := <-sent:
			// A sender that broke off has closed its connection, and the receiver may know why.
			if exit, ok := errors.AsType[*ssh.ExitError](err); err == nil || ok && exit.Code != notSentStatus {
				continue
			}
			stop()
			receiving.Wait()
			return t.senderFailed(ctx, err)
		case err := <-received:
			exit, ok := errors.AsType[*ssh.ExitError](err)
			if !ok {
				return t.consumer.explain(err)
			}
			return t.failure(t.to, log.failure(), exit.Output, fmt.Sprint("exit status ", exit.Code))
		}
	}
}

func (t *peerTransfer) receiver(log *listenerLog) ssh.Command {
	var layout []string
	offset := 0
	for _, gap := range t.frame.Gaps {
		layout, offset = append(layout, fmt.Sprint(gap.Offset-offset, gap.Size)), gap.Offset
	}
	if len(t.frame.Data) > 0 {
		layout = append(layout, fmt.Sprint(len(t.frame.Data)-offset, 0))
	}
	args := []string{
		acceptScript, t.to.IP.String(), fmt.Sprint(t.to.Port), t.greeting, fmt.Sprint(t.size),
		strings.Join(layout, "\n"),
	}
	c := ssh.Script(takeScript+t.consumer.script+fromPeerScript, slices.Concat(args, t.consumer.args)...)
	c.Stdin, c.Stdout, c.Secret = bytes.NewReader(t.frame.Data), log, true // the log would bury the cause in an error
	return c
}

func (t *peerTransfer) sender() ssh.Command {
	seconds := int(t.sendLimit().Seconds())
	args := []string{
		strconv.Itoa(notSentStatus), t.to.IP.String(), fmt.Sprint(t.to.Port), t.greeting, fmt.Sprint(seconds),
	}
	return ssh.Script(toPeerScript, slices.Concat(args, t.parts)...)
}

func (t *peerTransfer) senderFailed(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	exit, ok := errors.AsType[*ssh.ExitError](err)
	if !ok {
		return t.failure(t.from, consumer{what: "send"}.explain(err).Error())
	}
	if _, cause, found := strings.Cut(exit.Output, "connect: "); found {
		return &peerError{from: t.from.Name, to: t.to.Name, port: t.to.Port, cause: strings.ToLower(cause)}
	}
	return t.failure(t.from, exit.Output)
}

// failure takes the last line of the first of the texts that is not empty as the cause.
func (t *peerTransfer) failure(on Host, texts ...string) error {
	text := cmp.Or(texts...)
	cause := shorten.Message(text[strings.LastIndex(text, "\n")+1:])
	return &peerError{from: t.from.Name, to: t.to.Name, cause: "on " + on.Name + ", " + cause}
}

// listenerLog reads the start of what systemd-socket-activate prints. Nothing is sent before it says that it listens,
// since the port may be another program's.
type listenerLog struct {
	listening chan struct{}
	listens   bool
	text      []byte
}

func (l *listenerLog) Write(p []byte) (int, error) {
	const limit = 4096
	if !l.listens && len(l.text) < limit {
		l.text = append(l.text, p...)
		if l.listens = bytes.Contains(l.text, []byte("Listening on ")); l.listens {
			close(l.listening)
		}
	}
	return len(p), nil
}

// failure says why it never listened, or "". It must not be called before the command has ended.
func (l *listenerLog) failure() string {
	if l.listens {
		return ""
	}
	return strings.Join(strings.FieldsFunc(string(l.text), func(r rune) bool { return !unicode.IsGraphic(r) }), " ")
}
