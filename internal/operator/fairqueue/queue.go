// Package fairqueue is a work queue in which groups take turns, so that one group's backlog delays no other.
package fairqueue

import (
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
)

// Limits bounds how many of one group's items are worked on at once.
type Limits struct {
	// Share is the usual number.
	Share int
	// SlowAfter is how long an item counts against the share, so that a few that hang do not block their group.
	SlowAfter time.Duration
	// Max is the upper limit, slow items included. Keep it well under the number of workers.
	Max int
}

// Queue has the guarantees of any work queue: an item waits only once, and only one worker has it at a time.
type Queue struct {
	limits  Limits
	groupOf func(item string) string

	mu       sync.Mutex
	changed  *sync.Cond
	groups   map[string]*group
	turns    []*group          // the groups that have items waiting, the next one first
	wanted   map[string]string // item to group, from Add until Get
	working  map[string]*group
	stopping bool
}

var _ workqueue.TypedInterface[string] = (*Queue)(nil)

type group struct {
	name    string
	waiting []string
	started map[string]time.Time
}

// New returns an empty queue.
func New(limits Limits, groupOf func(item string) string) *Queue {
	q := &Queue{
		limits: limits, groupOf: groupOf,
		groups: map[string]*group{}, wanted: map[string]string{}, working: map[string]*group{},
	}
	q.changed = sync.NewCond(&q.mu)
	return q
}

// Add asks for item to be worked on.
func (q *Queue) Add(item string) {
	name := q.groupOf(item)
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, already := q.wanted[item]; already || q.stopping {
		return
	}
	q.wanted[item] = name
	if q.working[item] == nil {
		q.push(item, name)
	}
}

func (q *Queue) push(item, name string) {
	g := q.groups[name]
	if g == nil {
		g = &group{name: name, started: map[string]time.Time{}}
		q.groups[name] = g
	}
	if len(g.waiting) == 0 {
		q.turns = append(q.turns, g)
	}
	g.waiting = append(g.waiting, item)
	if q.hasRoom(g) {
		q.changed.Broadcast()
	}
}

func (q *Queue) hasRoom(g *group) bool {
	recent := 0
	for _, since := range g.started {
		if time.Since(since) < q.limits.SlowAfter {
			recent++
		}
	}
	return recent < q.limits.Share && len(g.started) < q.limits.Max
}

// Get waits for an item of the next group that has room.
func (q *Queue) Get() (item string, shutdown bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for ; !q.stopping; q.changed.Wait() {
		i := slices.IndexFunc(q.turns, q.hasRoom)
		if i < 0 {
			continue
		}
		g := q.turns[i]
		q.turns = slices.Delete(q.turns, i, i+1)
		if item, g.waiting = g.waiting[0], g.waiting[1:]; len(g.waiting) > 0 {
			q.turns = append(q.turns, g)
		}
		delete(q.wanted, item)
		q.working[item], g.started[item] = g, time.Now()
		time.AfterFunc(q.limits.SlowAfter, q.wake)
		return item, false
	}
	return "", true
}

func (q *Queue) wake() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.turns) > 0 {
		q.changed.Broadcast()
	}
}

// Done ends the work on an item that Get returned.
func (q *Queue) Done(item string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	g := q.working[item]
	delete(q.working, item)
	delete(g.started, item)
	if len(g.started) == 0 && len(g.waiting) == 0 {
		delete(q.groups, g.name)
	}
	if name, again := q.wanted[item]; again {
		q.push(item, name)
	}
	if len(q.turns) > 0 || q.stopping {
		q.changed.Broadcast()
	}
}

// Len counts the items that wait.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.wanted)
}

// ShutDown makes Get return at once. Items that wait are dropped.
func (q *Queue) ShutDown() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stopping = true
	q.changed.Broadcast()
}

// ShutDownWithDrain shuts down, and waits for the items in progress.
func (q *Queue) ShutDownWithDrain() {
	q.ShutDown()
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.working) > 0 {
		q.changed.Wait()
	}
}

// ShuttingDown reports whether ShutDown was called.
func (q *Queue) ShuttingDown() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.stopping
}
