// Package transfer gets programs and images from a bundle onto hosts, and sends each over the uplink only once.
//
// The first host that needs something gets it over SSH. Every later one gets it from a host that has it: the receiver
// listens for one TCP connection, the sender connects, and the receiver checks what arrives against the bundle's
// digests. Pando starts both ends over SSH. No host can ask another for anything, so there is no key to protect.
package transfer

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// Host is a host that can send and receive.
type Host struct {
	Name, Arch   string
	ControlPlane bool
	Conn         *ssh.Host
	// IP and Port are where it listens for another host.
	IP   netip.Addr
	Port uint16
}

// Inventory is what a host can pass on: the path of each program by its SHA-256, and "" for each image's digest.
type Inventory map[string]string

func (i Inventory) contains(digest string) bool {
	_, found := i[digest]
	return found
}

func (i Inventory) among(digests []string) []string {
	return slices.DeleteFunc(slices.Clone(digests), func(digest string) bool { return !i.contains(digest) })
}

// Exchange coordinates the transfers to all hosts of a cluster. Its methods are safe to call in parallel.
type Exchange struct {
	// fastUplink is set once a transfer has shown that the network is not what holds it up.
	fastUplink atomic.Bool
	notes      *cluster.Notes

	mu        sync.Mutex // guards the fields below
	scheduler scheduler
	byName    map[string]*member
	// changed is closed and replaced whenever a transfer may have become possible.
	changed chan struct{}
	// noted has the hosts whose transfer over SSH has been explained, and noGzip those that cannot decompress.
	noted, noGzip map[string]bool
}

// NewExchange returns an Exchange with no hosts. With directOnly, no host ever sends to another.
// What the user should know of the transfers goes to notes.
func NewExchange(directOnly bool, notes *cluster.Notes) *Exchange {
	return &Exchange{
		scheduler: scheduler{directOnly: directOnly}, byName: map[string]*member{}, changed: make(chan struct{}),
		noted: map[string]bool{}, noGzip: map[string]bool{}, notes: notes,
	}
}

// SetHost adds a host or updates it, and replaces its inventory. An inventory that is wrong costs only time.
func (x *Exchange) SetHost(h Host, has Inventory) {
	x.mu.Lock()
	defer x.mu.Unlock()
	m := x.byName[h.Name]
	if m == nil {
		m = &member{incoming: map[string]int{}}
		x.byName[h.Name], x.scheduler.members = m, append(x.scheduler.members, m)
	}
	m.Host, m.has = h, Inventory{}
	maps.Copy(m.has, has)
	x.broadcast()
}

// Forget takes the programs at those paths out of a host's inventory.
func (x *Exchange) Forget(host string, paths []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if m := x.byName[host]; m != nil {
		maps.DeleteFunc(m.has, func(_, path string) bool { return slices.Contains(paths, path) })
		x.broadcast()
	}
}

func (x *Exchange) broadcast() {
	close(x.changed)
	x.changed = make(chan struct{})
}

// route is a move, with copies of all that carrying it out needs.
type route struct {
	to      Host
	digests []string
	// from is nil for a transfer over SSH. paths says where that host has the programs.
	from  *Host
	paths Inventory
}

// deliver calls carry until the host has all that is wanted. After a *peerError it tries another way.
func (x *Exchange) deliver(ctx context.Context, host string, wanted Inventory, carry func(route) error) error {
	for missing := slices.Sorted(maps.Keys(wanted)); len(missing) > 0; {
		m, r, err := x.await(ctx, host, missing)
		if err != nil {
			return err
		}
		err = carry(r)
		arrived := Inventory{}
		if err == nil {
			for _, digest := range m.digests {
				arrived[digest] = wanted[digest]
			}
			missing = slices.DeleteFunc(missing, arrived.contains)
		}
		failure, _ := errors.AsType[*peerError](err)
		x.mu.Lock()
		x.scheduler.end(m, arrived, failure)
		x.broadcast()
		x.mu.Unlock()
		if err != nil && failure == nil {
			return err
		}
	}
	return nil
}

// await returns once a transfer to the host has been scheduled.
func (x *Exchange) await(ctx context.Context, host string, wanted []string) (move, route, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	to := x.byName[host]
	if to == nil {
		return move{}, route{}, errors.New("nothing can be sent to a host that this run has not locked")
	}
	for ctx.Err() == nil {
		if m, ok := x.scheduler.next(to, wanted); ok {
			return m, x.begin(m), nil
		}
		changed := x.changed
		x.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		x.mu.Lock()
	}
	return move{}, route{}, ctx.Err()
}

func (x *Exchange) begin(m move) route {
	if note, ok := x.scheduler.explain(m); ok && !x.noted[m.to.Name] {
		x.noted[m.to.Name] = true
		x.notes.Add(note)
	}
	x.scheduler.begin(m)
	r := route{to: m.to.Host, digests: m.digests}
	if m.from != nil {
		r.from, r.paths = new(m.from.Host), maps.Clone(m.from.has)
	}
	return r
}
