package transfer

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/pando-k8s/pando/internal/cluster"
)

// fleet carries out an Exchange's transfers by letting time pass, and checks each against the limits.
type fleet struct {
	*Exchange
	fails func(from, to Host) bool

	state    sync.Mutex
	has      map[string]map[string]bool
	wants    map[string][]Inventory
	active   map[string]int
	uplink   map[string]int // how often each digest was sent over SSH
	direct   map[string]bool
	failures int
	problems []string
}

func newFleet(directOnly bool) *fleet {
	return &fleet{
		Exchange: NewExchange(directOnly, &cluster.Notes{}), fails: func(Host, Host) bool { return false },
		has: map[string]map[string]bool{}, wants: map[string][]Inventory{}, active: map[string]int{},
		uplink: map[string]int{}, direct: map[string]bool{},
	}
}

// add adds host n, which wants programs and images at once, as in an upgrade.
func (f *fleet) add(n int, arch string, controlPlane bool) {
	name := fmt.Sprint("h", n)
	ip := netip.AddrFrom4([4]byte{192, 0, 2, byte(n)})
	f.SetHost(Host{Name: name, Arch: arch, ControlPlane: controlPlane, IP: ip, Port: 10250}, nil)
	programs, images := Inventory{"kubelet " + arch: "/kubelet"}, Inventory{"pause " + arch: ""}
	if controlPlane {
		programs["kubectl "+arch], images["etcd "+arch] = "/kubectl", ""
	}
	f.has[name], f.wants[name] = map[string]bool{}, []Inventory{programs, images}
}

func (f *fleet) carry(r route) error {
	limits, failed := map[string]int{"uplink": maxDirect}, r.from != nil && f.fails(*r.from, r.to)
	if r.from != nil {
		limits = map[string]int{"from " + r.from.Name: maxSends, "to " + r.to.Name: 1}
	}
	f.state.Lock()
	for name, limit := range limits {
		if f.active[name]++; f.active[name] > limit {
			f.problems = append(f.problems, "too many transfers: "+name)
		}
	}
	for _, digest := range r.digests {
		if f.has[r.to.Name][digest] || r.from != nil && !f.has[r.from.Name][digest] {
			f.problems = append(f.problems, fmt.Sprintf("%s went from %v to %s", digest, r.from, r.to.Name))
		}
	}
	f.state.Unlock()
	time.Sleep(time.Second)
	f.state.Lock()
	defer f.state.Unlock()
	for name := range limits {
		f.active[name]--
	}
	if failed {
		f.failures++
		return &peerError{from: r.from.Name, to: r.to.Name, port: r.to.Port, cause: "no route to host"}
	}
	for _, digest := range r.digests {
		if f.has[r.to.Name][digest] = true; r.from == nil {
			f.uplink[digest]++
			f.direct[r.to.Name] = true
		}
	}
	return nil
}

func (f *fleet) run(t *testing.T) {
	t.Helper()
	var group errgroup.Group
	for name, batches := range f.wants {
		for _, wanted := range batches {
			group.Go(func() error { return f.deliver(t.Context(), name, wanted, f.carry) })
		}
	}
	if err := group.Wait(); err != nil || len(f.problems) > 0 {
		t.Fatal(err, f.problems)
	}
	for name, batches := range f.wants {
		if len(f.has[name]) != len(batches[0])+len(batches[1]) {
			t.Errorf("%s has only %v", name, f.has[name])
		}
	}
}

func TestTheUplinkCarriesEverythingOnce(t *testing.T) {
	for _, hosts := range []int{1, 5, 9, 100} {
		synctest.Test(t, func(t *testing.T) {
			f, began := newFleet(false), time.Now()
			for n := range hosts {
				f.add(n, "amd64", n < 3)
			}
			f.run(t)
			for digest, times := range f.uplink {
				if times != 1 {
					t.Errorf("%d hosts: %s was sent %d times", hosts, digest, times)
				}
			}
			// The clock is simulated. One sender alone would need 100 rounds.
			if rounds, notes := time.Since(began)/time.Second, f.notes.Take(); rounds > 12 || len(notes) > 0 {
				t.Errorf("%d hosts took %d rounds, with the notes %v", hosts, rounds, notes)
			}
		})
	}
}

func TestAnotherArchitectureIsSentOnceToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(false)
		for n := range 6 {
			f.add(n, []string{"amd64", "arm64"}[n%2], false)
		}
		f.run(t)
		notes := f.notes.Take()
		if f.uplink["pause amd64"] != 1 || f.uplink["pause arm64"] != 1 || len(notes) != 1 ||
			!strings.Contains(notes[0].Reason, "no other host has them for a") {
			t.Errorf("sent %v, with the notes %v", f.uplink, notes)
		}
	})
}

func TestTheFirstHostOfAnotherArchitectureGetsANote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(false)
		f.SetHost(Host{Name: "running", Arch: "amd64"}, Inventory{"pause amd64": ""})
		f.add(1, "arm64", false)
		f.run(t)
		if notes := f.notes.Take(); len(notes) != 1 || !strings.HasSuffix(notes[0].Reason, "has them for arm64") {
			t.Errorf("the notes are %v", notes)
		}
	})
}

func TestNoHostIsAskedForWhatItHasRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(false)
		f.SetHost(Host{Name: "staged", Arch: "amd64"}, Inventory{"kubelet amd64": "/kubelet.next"})
		f.Forget("staged", []string{"/kubelet.next"})
		f.add(1, "amd64", false)
		f.run(t)
	})
}

func TestOnlyATransferThatStallsIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		hang := func(ctx context.Context, progressed func()) error {
			for range 30 {
				time.Sleep(time.Minute)
				progressed()
			}
			<-ctx.Done()
			return ctx.Err()
		}
		err := unlessStalled(t.Context(), stallLimit, consumer{what: "import images"}, hang)
		if took := time.Since(began); !errors.Is(err, errStalled) || took != 30*time.Minute+stallLimit {
			t.Errorf("after %s on the simulated clock: %v", took, err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := unlessStalled(ctx, stallLimit, consumer{}, hang); !errors.Is(err, context.Canceled) {
			t.Errorf("a run that was interrupted ends with %v", err)
		}
	})
}

func TestWorkersThatCannotReachOneAnotherUseAControlPlane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(false)
		f.add(0, "amd64", true)
		f.run(t)
		clear(f.wants)
		f.fails = func(from, _ Host) bool { return !from.ControlPlane }
		for n := range 30 {
			f.add(n+1, "amd64", false)
		}
		if f.run(t); len(f.direct) != 1 {
			t.Errorf("the uplink served %v", f.direct)
		}
	})
}

func TestDirectOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(true)
		for n := range 9 {
			f.add(n, "amd64", false)
		}
		f.run(t)
		if notes := f.notes.Take(); f.uplink["pause amd64"] != 9 || len(notes) > 0 {
			t.Errorf("sent %v, with the notes %v", f.uplink, notes)
		}
	})
}

// A deadlock fails the test too, since its clock is simulated.
func TestAnyFirewallEndsInDelivery(t *testing.T) {
	for seed := range 100 {
		blocked := rapid.SliceOfN(rapid.Uint16(), 2, 16).Example(seed)
		synctest.Test(t, func(t *testing.T) {
			f := newFleet(false)
			f.fails = func(from, to Host) bool {
				return seed%10 == 0 || blocked[to.IP.As4()[3]]>>from.IP.As4()[3]&1 == 1
			}
			for n := range blocked {
				f.add(n, "amd64", n < 2)
			}
			f.run(t)
			notes := f.notes.Take()
			if f.failures > len(blocked)*(maxFailedSenders+1) {
				t.Errorf("seed %d: %d failed transfers for %d hosts", seed, f.failures, len(blocked))
			}
			if f.uplink["pause amd64"] > 1 && !strings.Contains(fmt.Sprint(notes), "cannot reach TCP port 10250") {
				t.Errorf("seed %d: sent %v, with the notes %v", seed, f.uplink, notes)
			}
		})
	}
}

func TestOthersTakeOverFromAHostThatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, full := newFleet(false), errors.New("the disk is full")
		for n := range 3 {
			f.add(n, "amd64", false)
		}
		wanted, ended := f.wants["h0"][0], make(chan error, 3)
		start := func(ctx context.Context, name string, carry func(route) error) {
			go func() { ended <- f.deliver(ctx, name, wanted, carry) }()
			synctest.Wait()
		}
		ctx, cancel := context.WithCancel(t.Context())
		start(t.Context(), "h0", func(route) error { time.Sleep(time.Minute); return full })
		start(ctx, "h1", f.carry)
		start(t.Context(), "h2", f.carry)
		cancel()
		for _, want := range []error{context.Canceled, full, nil} {
			if err := <-ended; !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	})
}

func TestShellcheck(t *testing.T) {
	if _, err := exec.LookPath("shellcheck"); err != nil && os.Getenv("CI") == "" {
		t.Skip("shellcheck is not installed")
	}
	for _, script := range []string{
		takeScript + programsScript + fromSSHScript, takeScript + imagesScript + fromPeerScript, acceptScript,
		toPeerScript,
	} {
		cmd := exec.Command("shellcheck", "--shell=sh", "--severity=warning", "-")
		cmd.Stdin = strings.NewReader("set -eu\n" + script)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
	}
}
