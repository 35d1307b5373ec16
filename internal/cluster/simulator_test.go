package cluster

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"
)

// world simulates hosts and the cluster on them. It shares no code with Predict: each step is a series
// of small acts in the real ones' order, so that a kill or a power cut can fall between any two.
type world struct {
	t       testing.TB
	rand    *rand.Rand
	hosts   map[string]*simHost
	order   []string
	members []Member
	nodes   map[string]Node
	addons  map[string]AddonState
	shared  Revisions
	reboots Reboots
	spec    Spec      // of the latest run
	op      Operation // of the next run
	tasks   []*task
	inits   int // those that finished
	serial  int
	taken   []Step
	history []string
	backup  simBackup
	now     time.Time
	// rewritten is the key for which all Secrets were last rewritten.
	rewritten int
	// full is etcd's alarm for space.
	full bool

	// enforcing says that the policy's addon is applied, and apiAddress is what MetalLB has assigned.
	enforcing  bool
	apiAddress netip.Addr
	// proxyEndpoint is where kube-proxy reaches the API.
	proxyEndpoint string
}

type simHost struct {
	HostState
	simAccess
	off bool
	// etcd is the member whose data the host has; kubelet says that one is set up.
	etcd    uint64
	kubelet bool
	// restarting says that its control plane is between two configurations.
	restarting bool
	// apiStopped says the same of its API server alone, and servers are the members that this was last started with.
	apiStopped bool
	servers    string
	keys       simKeys
	// rebooted counts the reboots that steps have caused.
	rebooted int
	// alwaysAsks says that no reboot ends its request for one.
	alwaysAsks bool
}

// task is a step under way.
type task struct {
	step Step
	acts []act
	// orphan tasks belong to a run that was killed.
	orphan bool
}

type act struct {
	// inUnit acts run on the host, and outlive the run once the first of them has begun.
	inUnit bool
	do     func() (ok bool)
}

func newWorld(t testing.TB, seed uint64, hosts int) *world {
	w := &world{t: t, rand: rand.New(rand.NewPCG(seed, 0)), hosts: map[string]*simHost{}, nodes: map[string]Node{},
		addons: map[string]AddonState{}}
	for n := 1; n <= hosts; n++ {
		w.order = append(w.order, fmt.Sprint("h", n))
		w.hosts[w.order[n-1]] = &simHost{HostState: bareHost(addressOf(n))}
	}
	return w
}

func (w *world) log(format string, args ...any) {
	w.history = append(w.history, fmt.Sprintf(format, args...))
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	for _, line := range w.history {
		w.t.Log(line)
	}
	w.t.Fatalf(format, args...)
}

func (w *world) alive(member Member) bool {
	host := w.hosts[member.Name]
	return host != nil && !host.off && !host.restarting && host.etcd == member.ID
}

func (w *world) quorum() bool {
	voters, up := 0, 0
	for _, member := range w.members {
		if !member.Learner {
			voters++
			if w.alive(member) {
				up++
			}
		}
	}
	return up > voters/2
}

// serving reports whether the host has an API server that reaches a voter.
func (w *world) serving(name string) bool {
	h := w.hosts[name]
	runs := h.Record.ControlPlane && h.kubelet && !h.off && !h.restarting && !h.apiStopped
	return runs && w.quorum() && slices.ContainsFunc(w.members, func(m Member) bool {
		return h.uses(m) && !m.Learner && w.alive(m)
	})
}

func (w *world) observe(spec Spec) State {
	state := State{Hosts: map[string]HostState{}, UnavailableReason: "no quorum", Now: w.now,
		EtcdFull: w.full && w.quorum()}
	for _, declared := range spec.Hosts {
		host := w.hosts[declared.Name]
		seen := host.HostState
		if seen.APIServerReady = seen.Record.Phase == Joined && w.serving(declared.Name); host.off {
			seen = HostState{Error: "no route to host"}
		}
		state.Hosts[declared.Name] = seen
		state.Available = state.Available || seen.APIServerReady
	}
	for _, task := range w.tasks {
		if host, ok := state.Hosts[task.step.Host]; ok {
			host.Running = task.step.Action
			state.Hosts[task.step.Host] = host
		}
		state.ApplyingAddon += task.step.Addon
	}
	if state.Available {
		state.Nodes, state.Addons, state.Revisions = maps.Clone(w.nodes), maps.Clone(w.addons), w.shared
		state.Reboots = w.reboots
		for _, member := range w.members {
			member.Healthy = w.alive(member)
			state.Members = append(state.Members, member)
		}
	}
	w.observeNetwork(spec, &state)
	w.observeTakeover(spec, &state)
	return state
}

// tick is the work of the controllers and the kubelets.
func (w *world) tick() {
	for _, name := range w.order {
		node, exists := w.nodes[name]
		if host := w.hosts[name]; exists && w.quorum() {
			if !node.PodCIDR.IsValid() {
				w.serial++
				node.PodCIDR = netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 244, byte(w.serial), 0}), 24)
			}
			node.Ready = !host.off && host.kubelet && host.Subnet.IsValid()
			if node.Ready {
				node.BootID = host.Facts.BootID
			}
			node.Uninitialized = node.Uninitialized && !w.addons["cloud"].Current
			w.nodes[name] = node
		}
	}
	w.tickNetwork()
}

// run is one `apply`. After each act it calls disturb, which may report that the run was killed.
func (w *world) run(spec Spec, disturb func() (killed bool)) []Problem {
	w.taken, w.spec = nil, spec
	for idle := 0; ; {
		decision := Decide(spec, w.op, w.observe(spec))
		for _, step := range decision.Steps {
			w.begin(step)
		}
		if len(w.tasks) == 0 {
			if idle++; len(decision.Waits) == 0 || idle > 2 {
				return append(decision.Blockers, decision.Waits...)
			}
			w.tick()
			continue
		}
		if idle = 0; len(w.taken) > 500+10*len(spec.Hosts) {
			w.fail("the run does not end")
		}
		failed := !w.advance()
		if failed || disturb != nil && disturb() {
			w.kill()
			return []Problem{{Reason: "cut short"}}
		}
	}
}

// advance performs the next act of any task, and reports whether it worked.
func (w *world) advance() bool {
	i := w.rand.IntN(len(w.tasks))
	task := w.tasks[i]
	ok := task.acts[0].do()
	task.acts = task.acts[1:]
	if !ok || len(task.acts) == 0 || task.orphan && !task.acts[0].inUnit {
		w.tasks = slices.Delete(w.tasks, i, i+1)
	}
	if !ok {
		w.log("  %s failed", task.step)
	}
	return ok || task.orphan
}

func (w *world) kill() {
	w.log("the run ends early")
	w.tasks = slices.DeleteFunc(w.tasks, func(task *task) bool {
		task.orphan = true
		return !task.acts[0].inUnit
	})
}

func (w *world) powerOff(name string) {
	w.log("%s loses power", name)
	w.hosts[name].off = true
	w.newBoot(name)
	restarts := func(task *task) bool {
		return task.step.Host == name && (task.step.RestartsControlPlane || task.step.Action == ConvertEtcd)
	}
	if slices.ContainsFunc(w.tasks, restarts) {
		w.hosts[name].restarting = false // its manifests stay, so the kubelet starts them at boot
	}
	w.tasks = slices.DeleteFunc(w.tasks, func(task *task) bool { return task.step.Host == name })
}

func (w *world) newBoot(name string) {
	w.serial++
	w.hosts[name].Facts.BootID, w.hosts[name].RebootRequired = fmt.Sprint("boot ", w.serial), false
}

func (w *world) begin(step Step) {
	w.log("  %s (%s)", step, step.Reason)
	changesEtcd := func(s Step) bool {
		return s.Action == Init || s.Action == JoinControlPlane || s.Action == RemoveMember || s.Action == ConvertEtcd ||
			s.Action == UpdateControlPlane || s.RestartsControlPlane || s.Action == AddMember || s.Action == CompactEtcd
	}
	for _, other := range w.tasks {
		if other.step.Subject() == step.Subject() || changesEtcd(step) && changesEtcd(other.step) {
			w.fail("%s began beside %s", step, other.step)
		}
	}
	w.taken = append(w.taken, step)
	w.tasks = append(w.tasks, &task{step: step, acts: w.withEndpoint(step, w.acts(step))})
}
