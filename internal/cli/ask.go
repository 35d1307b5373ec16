package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

func terminalInput(in io.Reader) (*os.File, bool) {
	file, ok := in.(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd()))
}

// agrees asks a yes-or-no question on standard input. The end of input, as in a script, counts as no.
func (a *app) agrees(ctx context.Context, question string) (bool, error) {
	fmt.Fprint(a.ErrOut, question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.In).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case word := <-answer:
		if _, echoed := terminalInput(a.In); !echoed {
			fmt.Fprintln(a.ErrOut)
		}
		return word == "y" || word == "yes", nil
	}
}

// askSecret reads a line from a terminal without showing it.
// An interrupt ends the question, and turns the echo back on.
func askSecret(ctx context.Context, terminal *os.File, out io.Writer, prompt string) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	fd := int(terminal.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	fmt.Fprint(out, prompt)
	defer fmt.Fprintln(out)
	var secret []byte
	answered := make(chan error, 1)
	go func() {
		var err error
		secret, err = term.ReadPassword(fd)
		answered <- err
	}()
	select {
	case err := <-answered:
		return secret, err
	case <-ctx.Done():
		_ = term.Restore(fd, state)
		return nil, ctx.Err()
	}
}
