package ssh

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode"
)

// The kinds of failure, for errors.Is. The errors that wrap them give the cause and how to fix it.
var (
	ErrUnreachable    = errors.New("unreachable")
	ErrAuth           = errors.New("login refused")
	ErrSudo           = errors.New("cannot become root")
	ErrUnknownHostKey = errors.New("unknown host key")
	ErrChangedHostKey = errors.New("the host key has changed")
	ErrNoForwarding   = errors.New("sshd forbids forwarding; set AllowTcpForwarding to yes or local on the host")
)

// StaleHostKeyError is an ErrChangedHostKey whose old key is a plain line of a known_hosts file.
// Once that line is removed, the host counts as new.
type StaleHostKeyError struct{ Err error }

func (e *StaleHostKeyError) Error() string { return e.Err.Error() }
func (e *StaleHostKeyError) Unwrap() error { return e.Err }

// ExitError reports a command that ran and failed.
type ExitError struct {
	Command string
	// Code is the exit status: 128 plus the signal's number for a command that was killed.
	Code int
	// Output is the end of what the command printed.
	Output string
}

func (e *ExitError) Error() string {
	message := fmt.Sprintf("%s: exit status %d", e.Command, e.Code)
	switch {
	case e.Output == "":
		return message
	case strings.Contains(e.Output, "\n"):
		return message + ":\n    " + strings.ReplaceAll(e.Output, "\n", "\n    ")
	default:
		return message + ": " + e.Output
	}
}

// tail keeps the end of a stream, for error messages.
type tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

const tailSize = 4096

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cut = t.cut || len(t.data)+len(p) > tailSize
	t.data = append(t.data, p[max(0, len(p)-tailSize):]...)
	t.data = t.data[max(0, len(t.data)-tailSize):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := printable(string(t.data))
	if !t.cut {
		return text
	}
	if _, whole, ok := strings.Cut(text, "\n"); ok {
		return "...\n" + whole
	}
	return "..." + text
}

// printable drops control characters, with which a host could take over the user's terminal.
func printable(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))
}
