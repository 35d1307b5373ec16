package transfer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// An uplink counts as fast once it has carried fastSample bytes or more at fastRate bytes a second. A host's gzip is
// then not much faster than the network, and would only hold up the import of images.
const (
	fastSample = 16 << 20
	fastRate   = 20e6
)

// sendDirectly feeds a consumer over SSH. gzip is the one format that nearly every base system can read.
func (x *Exchange) sendDirectly(
	ctx context.Context, to Host, c consumer, open func() (io.Reader, error), compress bool,
) error {
	content, err := open()
	if err != nil {
		return err
	}
	noGzip := ""
	if compress && x.hasGzip(to.Name) {
		compressed := gzipped(content)
		defer compressed.Close()
		content, noGzip = compressed, strconv.Itoa(noGzipStatus)
	}
	command := ssh.Script(takeScript+c.script+fromSSHScript, append([]string{noGzip}, c.args...)...)
	sent, began := &countingReader{from: content}, time.Now()
	err = unlessStalled(ctx, stallLimit, c, func(ctx context.Context, progressed func()) error {
		command.Stdin, sent.progressed = sent, progressed
		_, err := to.Conn.Run(ctx, command)
		return err
	})
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok && exit.Code == noGzipStatus && noGzip != "" {
		x.noteNoGzip(to.Name)
		return x.sendDirectly(ctx, to, c, open, false)
	}
	size := float64(sent.count.Load())
	if err == nil && size >= fastSample && size >= fastRate*time.Since(began).Seconds() {
		x.fastUplink.Store(true)
	}
	return c.explain(err)
}

// explain names the consumer in place of the script that failed.
func (c consumer) explain(err error) error {
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		exit.Command = c.what
		return exit
	}
	if cause := errors.Unwrap(err); cause != nil {
		return fmt.Errorf("%s: %w", c.what, cause)
	}
	return err
}

func (x *Exchange) hasGzip(host string) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return !x.noGzip[host]
}

func (x *Exchange) noteNoGzip(host string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.noGzip[host] {
		const reason = "it lacks gzip, so what it gets over SSH is not compressed"
		x.noGzip[host] = true
		x.notes.Add(cluster.Problem{Host: host, Reason: reason, Remedy: "install gzip on it"})
	}
}

// gzipped compresses content as it is read. Closing the result ends that.
func gzipped(content io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		// Small writes would each become an SSH packet.
		buffer := bufio.NewWriterSize(writer, 256<<10)
		compressor, _ := gzip.NewWriterLevel(buffer, gzip.BestSpeed) // the level is valid
		_, err := io.Copy(compressor, content)
		if err == nil {
			err = errors.Join(compressor.Close(), buffer.Flush())
		}
		writer.CloseWithError(err)
	}()
	return reader
}

type countingReader struct {
	from       io.Reader
	progressed func()
	count      atomic.Int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.count.Add(int64(n))
	r.progressed()
	return n, err
}
