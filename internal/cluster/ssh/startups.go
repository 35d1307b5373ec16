package ssh

import (
	"context"
	"regexp"
	"sync"
)

// maxStartups stays below sshd's default MaxStartups, from which on it drops connections that have not logged in yet.
const maxStartups = 8

// startups is shared by all Dialers, since the operator has one for each Secret and sshd counts them together.
var startups = startupLimiter{servers: map[string]*startupQueue{}}

// startupLimiter bounds the logins that are under way at each server.
type startupLimiter struct {
	mu      sync.Mutex
	servers map[string]*startupQueue
}

type startupQueue struct {
	slots chan struct{}
	users int
}

// runsSSH matches a ProxyCommand that logs in to a bastion, once for each host.
var runsSSH = regexp.MustCompile(`(^|[\s/'"])ssh\s`)

// server names the sshd that a login along r has to share with others.
func (r *route) server() string {
	switch {
	case runsSSH.MatchString(r.proxyCommand):
		return "ProxyCommand" // the text does not tell for sure which bastion it uses
	case r.via != nil:
		return r.address() + " through " + r.via.server()
	}
	return r.address()
}

// enter waits until a login along r may begin. The caller calls done, once or more, when it is over.
func (l *startupLimiter) enter(ctx context.Context, r *route) (done func(), err error) {
	server := r.server()
	l.mu.Lock()
	queue := l.servers[server]
	if queue == nil {
		queue = &startupQueue{slots: make(chan struct{}, maxStartups)}
		l.servers[server] = queue
	}
	queue.users++
	l.mu.Unlock()
	leave := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if queue.users--; queue.users == 0 {
			delete(l.servers, server)
		}
	}
	select {
	case queue.slots <- struct{}{}:
		return sync.OnceFunc(func() {
			<-queue.slots
			leave()
		}), nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}
