package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pando-k8s/pando/internal/text/shell"
)

// Pipe logs in to target, runs a program as the login user, and calls talk with its standard input and output.
// It is for servers that offer one program and no shell, as Git's do.
func (d *Dialer) Pipe(
	ctx context.Context, target Target, args []string, talk func(stdin io.Writer, stdout io.Reader) error,
) error {
	route, err := resolve(ctx, d.options, target, 0)
	if err != nil {
		return fmt.Errorf("connect to %s: %w", target.Address, err)
	}
	conn, err := d.connect(ctx, route)
	if err != nil {
		return fmt.Errorf("connect to %s: %w", route, err)
	}
	defer conn.close(errClosed)
	defer context.AfterFunc(ctx, func() { conn.close(errClosed) })()
	session, err := conn.client.NewSession()
	if err != nil {
		return err
	}
	stdin, inErr := session.StdinPipe()
	stdout, outErr := session.StdoutPipe()
	stderr, errErr := session.StderrPipe()
	// git-shell accepts an argument only in single quotes.
	command := shell.Quote(args[0])
	for _, arg := range args[1:] {
		command += " '" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	if err := errors.Join(inErr, outErr, errErr, session.Start(command)); err != nil {
		return err
	}
	if err = talk(stdin, stdout); err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	conn.close(errClosed) // What has arrived can still be read.
	const maxMessage = 500
	if message, _ := io.ReadAll(io.LimitReader(stderr, maxMessage)); len(bytes.TrimSpace(message)) > 0 {
		return fmt.Errorf("%w; the server says %q", err, bytes.TrimSpace(message))
	}
	return err
}
