package ssh

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/text/shell"
)

// Command is a program to run as root, with a fixed PATH and the C locale.
type Command struct {
	Args []string
	// Env holds NAME=value pairs. Like Args, they are no place for secrets.
	Env   []string
	Stdin io.Reader
	// Stdout, if set, receives the output in place of Run's result.
	Stdout io.Writer
	// Secret keeps standard output out of errors.
	Secret bool
}

// Cmd returns the command with these arguments, program first.
func Cmd(args ...string) Command { return Command{Args: args} }

// Script returns a command that runs a POSIX shell script under set -eu. The script should
// be a constant: whatever varies goes into args, which it sees as "$1" and so on.
func Script(script string, args ...string) Command {
	return Command{Args: append([]string{"sh", "-euc", script, "sh"}, args...)}
}

// String abridges the command for messages.
func (c Command) String() string {
	const limit = 160
	text := shell.Join(c.Args...)
	if len(c.Args) >= 4 && c.Args[0] == "sh" && c.Args[1] == "-euc" {
		script := strings.TrimSpace(c.Args[2])
		if first, _, more := strings.Cut(script, "\n"); more {
			script = first + " ..."
		}
		text = strings.TrimSpace("sh -c " + shell.Quote(script) + " " + shell.Join(c.Args[4:]...))
	}
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return printable(text)
}

// startMarker precedes every command's output. What comes before it is the output of a login
// script, and a failure without it is the shell's or sudo's and not the command's.
const startMarker = "\x01pando\x01"

// launcher puts together the arguments that splitLines took apart, and runs them.
const launcher = `export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C; ` +
	`_nl=$(printf '\n.') _count=$# _lines=; ` +
	`for _arg; do case $_arg in +*) _lines=$_lines${_arg#+}${_nl%.};; ` +
	`*) set -- "$@" "$_lines${_arg#=}"; _lines=;; esac; done; ` +
	`shift $_count; printf '\001pando\001'; exec "$@"`

// line is the text that the login shell gets.
func (c Command) line(sudo []string) string {
	args := c.Args
	if len(c.Env) > 0 {
		args = slices.Concat([]string{"env", "--"}, c.Env, args)
	}
	words := slices.Concat(sudo, []string{"/bin/sh", "-c", launcher, "pando"}, splitLines(args))
	return "exec " + shell.Join(words...)
}

// splitLines makes a word of each line of an argument, since no way to quote a line break suits both csh and sh.
// A "+" marks a line that more follow, and an "=" protects a last line that starts with either character.
func splitLines(args []string) (words []string) {
	for _, arg := range args {
		lines := strings.Split(arg, "\n")
		for _, line := range lines[:len(lines)-1] {
			words = append(words, "+"+line)
		}
		last := lines[len(lines)-1]
		if strings.HasPrefix(last, "+") || strings.HasPrefix(last, "=") {
			last = "=" + last
		}
		words = append(words, last)
	}
	return words
}

// afterMarkerWriter passes on what follows startMarker.
type afterMarkerWriter struct {
	to      io.Writer
	before  []byte
	started bool
	seen    chan struct{} // closed at the marker
}

func (w *afterMarkerWriter) Write(p []byte) (int, error) {
	if w.started {
		return w.to.Write(p)
	}
	w.before = append(w.before[max(0, len(w.before)-tailSize):], p...)
	before, after, found := bytes.Cut(w.before, []byte(startMarker))
	if w.before, w.started = before, found; found {
		close(w.seen)
	}
	if len(after) == 0 {
		return len(p), nil
	}
	_, err := w.to.Write(after)
	return len(p), err
}
