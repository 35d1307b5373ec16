// Package ssh runs commands as root on hosts reached over SSH.
//
// Commands are argument lists, which this package quotes. Arguments show in the
// host's process list and in sudo's log, so secrets travel on standard input only.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pando-k8s/pando/internal/poll"
)

// Options say how to reach hosts and whom to trust.
type Options struct {
	// KeyFiles and Keys are private keys, offered before any other.
	KeyFiles []string
	Keys     [][]byte
	// KnownHostsFile and KnownHosts, if either is set, replace the user's known_hosts.
	KnownHostsFile string
	KnownHosts     []byte
	// AcceptNewHostKeys trusts and records the key of a host not seen before, never a changed one.
	AcceptNewHostKeys bool
	// Home is the folder whose .ssh gives the config, default keys and known hosts. Empty means none.
	Home string
	// AgentSocket is the path of an SSH agent. Empty means none.
	AgentSocket string
	// Ask gets a key's passphrase or a sudo password, one call at a time. Nil means that nobody can be asked.
	Ask func(prompt string) ([]byte, error)
	// Remedy, if set, returns the front end's advice for an error of Dial, such as a flag to pass, or "".
	Remedy func(error) string
	// ConnectTimeout bounds connecting and logging in. The default is 15 seconds.
	ConnectTimeout time.Duration
	// KeepAlive is the time between keepalives. The default is a fifth of ConnectTimeout, and at least 3 seconds,
	// so that a slow host which is given longer to answer may also be silent for longer.
	KeepAlive time.Duration
	// DialContext opens the first hop. The default is a plain TCP connection.
	DialContext func(ctx context.Context, network, address string) (net.Conn, error)
}

// Target names a host. Fields left zero come from the SSH config, then default to root on port 22.
type Target struct {
	Address string
	Port    int
	User    string
	Bastion *Target
}

// A Dialer connects to hosts. It asks for each passphrase once and shares one connection to each bastion.
type Dialer struct {
	options  Options
	keys     *keyring
	hostKeys *hostKeys
	prompter *prompter
	bastions bastions
}

// NewDialer reads the keys that options name, so that a bad one is reported once and not for each host.
func NewDialer(options Options) (*Dialer, error) {
	options.ConnectTimeout = cmp.Or(options.ConnectTimeout, 15*time.Second)
	options.KeepAlive = cmp.Or(options.KeepAlive, max(3*time.Second, options.ConnectTimeout/(maxMissedKeepAlives+1)))
	if options.DialContext == nil {
		options.DialContext = new(net.Dialer).DialContext
	}
	keys, err := newKeyring(options)
	if err != nil {
		return nil, err
	}
	return &Dialer{
		options:  options,
		keys:     keys,
		hostKeys: &hostKeys{given: options.KnownHosts, acceptNew: options.AcceptNewHostKeys},
		prompter: &prompter{ask: options.Ask, sudoPasswords: map[string][]byte{}},
	}, nil
}

// Close ends the connections to bastions and agents, and so to the hosts behind those bastions.
func (d *Dialer) Close() error {
	d.bastions.close()
	d.keys.close()
	return nil
}

// Dial logs in to target and proves that it can act as root there. ctx bounds the dialling only.
func (d *Dialer) Dial(ctx context.Context, target Target) (*Host, error) {
	route, err := resolve(ctx, d.options, target, 0)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", target.Address, err)
	}
	conn, err := d.connect(ctx, route)
	if err != nil {
		if remedy := d.options.Remedy; remedy != nil && remedy(err) != "" {
			err = fmt.Errorf("%w; %s", err, remedy(err))
		}
		return nil, fmt.Errorf("connect to %s: %w", route, err)
	}
	host := newHost(conn, d.options.KeepAlive)
	if err := host.becomeRoot(ctx, route.user, d.prompter, d.options.ConnectTimeout); err != nil {
		conn.close(errClosed)
		return nil, fmt.Errorf("connect to %s: %w", route, err)
	}
	return host, nil
}

// connect logs in, and tries again after unlocking a key or being dropped by a busy server.
func (d *Dialer) connect(ctx context.Context, r *route) (*connection, error) {
	const maxDrops = 4
	for drops := 0; ; {
		conn, err := d.handshake(ctx, r)
		var locked *lockedError
		switch {
		case err == nil:
			return conn, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.As(err, &locked):
			// Asked between attempts, so that no timeout runs while a person types.
			locked.key.unlock(d.prompter)
		case errors.Is(err, errDropped) && drops < maxDrops:
			drops++
			// The random part keeps logins that were dropped together from returning together.
			pause := time.Duration(drops) * (100*time.Millisecond + rand.N(200*time.Millisecond))
			if err := poll.Sleep(ctx, pause); err != nil {
				return nil, err
			}
		default:
			return nil, err
		}
	}
}

// errDropped is what sshd does to new connections beyond its MaxStartups.
var errDropped = errors.New("the server hung up before the login ended")

func (d *Dialer) handshake(ctx context.Context, r *route) (*connection, error) {
	check, algorithms, err := d.hostKeys.checker(r)
	if err != nil {
		return nil, err
	}
	dial, err := d.transport(ctx, r)
	if err != nil {
		return nil, err
	}
	done, err := startups.enter(ctx, r)
	if err != nil {
		return nil, err
	}
	conn, err := d.logIn(ctx, r, dial, check, algorithms)
	if err != nil {
		done()
		return nil, err
	}
	// sshd counts a login for a moment after it has confirmed it, but no longer once it answers a request.
	go func() {
		defer done()
		defer time.AfterFunc(d.options.ConnectTimeout, done).Stop()
		conn.sendKeepAlive()
	}()
	return conn, nil
}

func (d *Dialer) logIn(
	ctx context.Context, r *route, dial dialFunc, check ssh.HostKeyCallback, algorithms []string,
) (*connection, error) {
	keys := d.keys.loginKeys(r)
	ctx, cancel := context.WithTimeout(ctx, d.options.ConnectTimeout)
	defer cancel()
	raw, err := dial(ctx, "tcp", r.address())
	if err != nil {
		return nil, fmt.Errorf("%w: %s", ErrUnreachable, d.dialCause(ctx, err))
	}
	conn := &activityConn{Conn: raw}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	sshConn, channels, requests, err := ssh.NewClientConn(conn, r.address(), &ssh.ClientConfig{
		User:              r.user,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(keys.signers...)},
		HostKeyCallback:   check,
		HostKeyAlgorithms: algorithms,
	})
	if !stop() {
		return nil, fmt.Errorf("%w: the login took more than %s", ErrUnreachable, d.options.ConnectTimeout)
	}
	if err != nil {
		_ = conn.Close()
		return nil, explainHandshake(err, raw, keys)
	}
	return newConnection(ssh.NewClient(sshConn, channels, requests), conn, d.options.KeepAlive), nil
}

func (d *Dialer) dialCause(ctx context.Context, err error) string {
	if ctx.Err() != nil {
		return fmt.Sprintf("no answer in %s", d.options.ConnectTimeout)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err.Error()
	}
	return err.Error()
}

func explainHandshake(err error, conn net.Conn, keys loginKeys) error {
	if rejection, ok := errors.AsType[*hostKeyError](err); ok {
		return rejection
	}
	if locked, ok := errors.AsType[*lockedError](err); ok {
		return locked
	}
	// The SSH library has no types for these two.
	text := err.Error()
	if strings.Contains(text, "unable to authenticate") {
		return keys.authError()
	}
	if strings.Contains(strings.ToLower(text), "too many authentication failures") {
		return fmt.Errorf("%w: the server hung up after too many wrong keys", ErrAuth)
	}
	if proxy, ok := conn.(*proxyConn); ok {
		return &proxyError{output: cmp.Or(proxy.stderr.String(), text)}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		return fmt.Errorf("%w: %w", ErrUnreachable, errDropped)
	}
	return fmt.Errorf("%w: %s", ErrUnreachable, text)
}
