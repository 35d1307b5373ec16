package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"strings"
	"time"
)

// wantsPassword matches what sudo -n says when it would have asked: "a password is required" or,
// in sudo-rs, "interactive authentication is required" and "Interaction is required".
var wantsPassword = regexp.MustCompile(`(?i)password|authentication|interaction`)

// becomeRoot finds out how commands get to run as root: as they are, or through sudo with or without a password.
func (h *Host) becomeRoot(ctx context.Context, user string, p *prompter, timeout time.Duration) error {
	probe := func() ([]string, error) {
		limited, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		out, err := h.Run(limited, Script(`id -u; echo "${SSH_CONNECTION-}"`))
		if err != nil && ctx.Err() == nil && limited.Err() != nil {
			err = fmt.Errorf("%w: a first command did not end in %s", ErrUnreachable, timeout)
		}
		return strings.Fields(string(out)), err
	}
	facts, err := probe()
	if err != nil {
		return err
	}
	if len(facts) == 5 {
		ip, _ := netip.ParseAddr(facts[3])
		h.ip = ip.Unmap()
	}
	if len(facts) > 0 && facts[0] == "0" {
		return nil
	}

	// With -k sudo ignores a remembered password, so that it asks either always or never.
	h.sudo = []string{"env", "LC_ALL=C", "sudo", "-k", "-n", "--"}
	_, err = probe()
	rejection, refused := errors.AsType[*launchError](err)
	if !refused {
		return err
	}
	// What comes before sudo's own last line may be a login script's.
	reason := rejection.output[strings.LastIndex(rejection.output, "\n")+1:]
	switch {
	case strings.Contains(reason, "must have a tty"):
		return fmt.Errorf("%w: %s; add the line 'Defaults:%s !requiretty' with visudo, or log in as root",
			ErrSudo, reason, user)
	case p.ask == nil || !wantsPassword.MatchString(reason):
		return fmt.Errorf("%w: %s; log in as root, or give %s sudo with NOPASSWD", ErrSudo, rejection.output, user)
	}
	h.sudo = []string{"env", "LC_ALL=C", "sudo", "-k", "-S", "-p", "", "--"}
	return p.sudoPassword(user, func(password []byte) error {
		h.password = append([]byte{}, password...)
		_, err := probe()
		return err
	})
}

// sudoPassword finds a password that try accepts, starting with the one that worked on the last host.
func (p *prompter) sudoPassword(user string, try func([]byte) error) error {
	p.sudo.Lock()
	defer p.sudo.Unlock()
	password := p.sudoPasswords[user]
	for attempts := 0; ; password = nil {
		if password == nil {
			var err error
			if password, err = p.secret(fmt.Sprintf("sudo password for %s: ", user)); err != nil {
				return fmt.Errorf("%w: sudo needs a password: %w", ErrSudo, err)
			}
			attempts++
		}
		err := try(password)
		rejection, refused := errors.AsType[*launchError](err)
		switch {
		case err == nil:
			p.sudoPasswords[user] = password
			return nil
		case !refused:
			return err
		case attempts == maxPasswordAttempts:
			return fmt.Errorf("%w: %s", ErrSudo, rejection.output)
		}
	}
}

// input returns what a command's session reads: sudo's password, if there is one, and then stdin.
func (h *Host) input(stdin io.Reader, started, ended <-chan struct{}) io.Reader {
	var parts []io.Reader
	if h.password != nil {
		parts = append(parts, bytes.NewReader(h.password), strings.NewReader("\n"))
		if stdin != nil {
			parts = append(parts, startGate{started, ended})
		}
	}
	if stdin != nil {
		parts = append(parts, stdin)
	}
	return io.MultiReader(parts...)
}

// startGate is an empty input that ends once the command has started. It keeps the command's input
// from sudo-rs, which reads past the password and drops what it finds there.
type startGate struct{ started, ended <-chan struct{} }

func (g startGate) Read([]byte) (int, error) {
	const timeout = 2 * time.Minute // a sudo that rejects the password asks again, and waits
	select {
	case <-g.started:
	case <-g.ended:
	case <-time.After(timeout):
		return 0, fmt.Errorf("%w: sudo started no command in %s; see whether the password has changed",
			ErrSudo, timeout)
	}
	return 0, io.EOF
}
