package ssh

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/pando-k8s/pando/internal/text/shell"
)

// hostKeys verifies host keys, and records new ones.
type hostKeys struct {
	acceptNew bool

	mu sync.Mutex
	// given holds lines that are in no file: the caller's, and those accepted with nowhere to write them.
	given []byte
	// parsed is the latest result of loadKnownHosts. Parsing a line for each host, at each login, would be quadratic.
	parsed *knownHosts
}

// hostKeyError wraps a verification error, so that it can be recovered from the SSH handshake's error.
type hostKeyError struct{ error }

func (e *hostKeyError) Unwrap() error { return e.error }

// checker returns the check for r's key, and the key types to ask the server for.
func (h *hostKeys) checker(r *route) (ssh.HostKeyCallback, []string, error) {
	name := r.address()
	if r.hostKeyAlias != "" {
		name = net.JoinHostPort(r.hostKeyAlias, "22")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	known, err := loadKnownHosts(r.knownHostsFiles, h.given, h.parsed)
	if err != nil {
		return nil, nil, err
	}
	h.parsed = known
	return func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if err := h.check(known, r, name, key); err != nil {
			return &hostKeyError{err}
		}
		return nil
	}, known.algorithms(name), nil
}

func (h *hostKeys) check(known *knownHosts, r *route, name string, key ssh.PublicKey) error {
	err := known.verify(name, key)
	if cert, ok := key.(*ssh.Certificate); ok && err != nil {
		// Like OpenSSH, fall back on the bare key of a certificate whose authority is not known.
		key = cert.Key
		err = known.verify(name, key)
	}
	if err == nil {
		return nil
	}
	shown := key.Type() + " " + ssh.FingerprintSHA256(key)
	mismatch, ok := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case !ok:
		return fmt.Errorf("%w: %s is revoked", ErrChangedHostKey, shown)
	case len(mismatch.Want) > 0:
		return changedKeyError(name, shown, known.lines[mismatch.Want[0].Line-1])
	case !h.acceptNew:
		return fmt.Errorf("%w %s; add it to the known hosts", ErrUnknownHostKey, shown)
	}
	if err := h.record(r.knownHostsFiles, knownhosts.Line([]string{name}, key)+"\n"); err != nil {
		return fmt.Errorf("record the new host key: %w", err)
	}
	return nil
}

func changedKeyError(name, key string, at knownLine) error {
	err := fmt.Errorf("%w: it is now %s, not that of %s:%d. Someone may be intercepting the connection",
		ErrChangedHostKey, key, at.file, at.number)
	if at.file == givenLines || at.authority {
		return fmt.Errorf("%w; if the host was reinstalled, replace that line", err)
	}
	remove := shell.Join("ssh-keygen", "-f", at.file, "-R", knownhosts.Normalize(name))
	return &StaleHostKeyError{Err: fmt.Errorf("%w; if the host was reinstalled, run `%s`", err, remove)}
}

func (h *hostKeys) record(files []string, line string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(files) == 0 {
		h.given = slices.Concat(h.given, []byte("\n"+line))
		return nil
	}
	old, _ := os.ReadFile(files[0])
	if bytes.Contains(append([]byte("\n"), old...), []byte("\n"+line)) {
		return nil
	}
	if len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	if err := os.MkdirAll(filepath.Dir(files[0]), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(files[0], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}
