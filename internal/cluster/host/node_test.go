package host

import (
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cluster"
)

func TestGistKeepsTheCauseOfAPanic(t *testing.T) {
	const cause = "panic: unrecognized feature gate: NoSuchGate\n"
	frame := "k8s.io/kubernetes/cmd/kubelet/app.(*fsLoader).Load(0xc0004b7140, {0x5596459a9530, 0x5})\n" +
		"\tk8s.io/kubernetes/server.go:76 +0x89\n"
	cmd := exec.Command("sh", "-euc", asset("scripts/logs.sh")+"gist 1")
	cmd.Stdin = strings.NewReader("starting\n" + cause + "\ngoroutine 1 [running]:\n" + strings.Repeat(frame,
		9) + "main.main()\n")
	if got, err := cmd.Output(); err != nil || string(got) != cause {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTheTailOfALogHasTheCauseOfAPanic(t *testing.T) {
	const prefix, cause = "2026-01-01T00:00:00Z stderr F ", "panic: detected disallowed v2 WAL\n"
	frame := prefix + "go.etcd.io/etcd/pkg/v3/schedule.job.Do(...)\n" + prefix + "\t/etcd/schedule.go:41\n"
	log := filepath.Join(t.TempDir(), "0.log")
	if err := os.WriteFile(log, []byte(prefix+cause+strings.Repeat(frame, 20)), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := exec.Command("sh", "-euc", tailScript, "sh", log).Output(); err != nil || string(got) != cause {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestMarks(t *testing.T) {
	// Hosts have records like the first: it must stay readable.
	record, err := parseHostRecord(
		[]byte(`{"format":1,"cluster":"edge","node":"h1","phase":"joined","controlPlane":true,"ip":"10.0.0.1",
		"etcdDir":"/var/lib/etcd","settings":{"spec.version":"v1.34.3"}}`))
	if err != nil || record.Phase != cluster.Joined || record.IP.String() != "10.0.0.1" ||
		record.Settings["spec.version"] != "v1.34.3" {
		t.Errorf("got %+v, %v", record, err)
	}
	if record, err := parseHostRecord([]byte(`{"format":3,"phase":{"of":"another shape"}}`)); err != nil ||
		record.Format != 3 {
		t.Errorf("a later format: %+v, %v", record, err)
	}
	for _, damaged := range []string{"", "{}", `{"format":1,"phase":"odd"}`} {
		if _, err := parseHostRecord([]byte(damaged)); err == nil {
			t.Errorf("%q was accepted as a host record", damaged)
		}
	}
}

func TestNodeIP(t *testing.T) {
	const addresses = `address 1: lo    inet 127.0.0.1/8 scope host lo
address 2: eth0    inet 10.0.0.5/24 brd 10.0.0.255 scope global eth0
address 3: eth1    inet 10.1.0.5/24 scope global eth1
default-route default via 10.0.0.1 dev eth0 proto dhcp
`
	tests := []struct{ name, internal, resolved, dialed, joined, want string }{
		{"the address itself", "", "10.1.0.5", "10.1.0.5", "", "10.1.0.5"},
		{"a name that the host takes for loopback", "", "127.0.1.1", "10.1.0.5", "", "10.1.0.5"},
		{"a public address in front of the host", "", "203.0.113.9", "10.1.0.5", "", "10.1.0.5"},
		{"a tunnel", "", "", "127.0.0.1", "", "10.0.0.5"},
		{"a node that is now reached another way", "", "10.1.0.5", "10.1.0.5", "10.0.0.5", "10.0.0.5"},
		{"an internal address", "x", "10.1.0.5", "10.0.0.5", "10.0.0.5", "10.1.0.5"},
		{"an internal address that the host lacks", "x", "10.9.0.5", "10.0.0.5", "", "invalid IP"},
	}
	for _, tt := range tests {
		dialed, _ := netip.ParseAddr(tt.dialed)
		joined, _ := netip.ParseAddr(tt.joined)
		r := parseReport(addresses + "resolved " + tt.resolved + " STREAM\n")
		if got := r.nodeIP(&cluster.Host{InternalAddress: tt.internal}, dialed, joined); got.String() != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestFacts(t *testing.T) {
	r := parseReport(`uname 6.8.0-45-generic aarch64
swap /swap.img file 4194300 0 -2
cgroups cpuset cpu io pids
listener    0: 00000000:192B 00000000:0000 0A 00000000:00000000
listener    1: 00000000000000000000000000000000:280A 00000000000000000000000000000000:0000 0A 0
memory MemTotal:        2048 kB
disk 10 4096
capabilities CapBnd:	000001fffeffffff
no-firewall
`)
	f := r.facts(true)
	if f.Arch != "arm64" || !f.Swap || strings.Join(f.MissingCgroups, " ") != "memory" || len(f.Listening) != 2 ||
		f.Listening[0] != 6443 ||
		f.Listening[1] != 10250 || f.MemoryBytes != 2<<20 || f.DiskBytes != 40960 ||
		len(f.MissingTools) != 1 || !r.confined() {
		t.Errorf("got %+v", f)
	}
}

// withOwnMounts prepares a script that runs as root in a mount namespace. It skips the test where none can be made.
func withOwnMounts(t *testing.T, script string, args ...string) *exec.Cmd {
	t.Helper()
	namespace := []string{"--mount", "--map-root-user"}
	if exec.Command("unshare", append(namespace, "true")...).Run() != nil {
		t.Skip("cannot make a mount namespace here")
	}
	return exec.Command("unshare", slices.Concat(namespace, []string{"sh", "-euc", script, "sh"}, args)...)
}

// The mounts are real, in a namespace of the test's own, and of the same file system: the kind that rm cannot tell.
func TestRemoveTreeKeepsOffMounts(t *testing.T) {
	script := asset("scripts/mounts.sh") + `
cd "$1"
mkdir -p precious disk/lost+found 'real/pods/a b/vol' 'real/odd\040name' real/plain/.hidden own
echo kept >precious/file
touch real/plain/.hidden/x 'real/pods/a b/log' real/file disk/data
ln -s "$1/precious" real/link
ln -s real tree
mount --bind precious 'real/pods/a b/vol'
mount --bind precious 'real/odd\040name'
mount --bind precious/file real/file
mount --bind disk own
remove_tree "$1/tree"
remove_tree "$1/own"
find . -mindepth 1 | LC_ALL=C sort`
	cmd := withOwnMounts(t, script, t.TempDir())
	cmd.Stderr = os.Stderr
	got, err := cmd.Output()
	want := `./disk ./disk/lost+found ./own ./own/lost+found ./precious ./precious/file ./real ./real/file ` +
		`./real/odd\040name ./real/odd\040name/file ` +
		`./real/pods ./real/pods/a b ./real/pods/a b/vol ./real/pods/a b/vol/file ./tree `
	if err != nil || strings.ReplaceAll(string(got), "\n", " ") != want {
		t.Errorf("%v, and left:\n%s", err, got)
	}
}

// TestShellcheck checks each script as it is composed for a host, since its parts share functions and variables.
func TestShellcheck(t *testing.T) {
	if _, err := exec.LookPath("shellcheck"); err != nil && os.Getenv("CI") == "" {
		t.Skip("shellcheck is not installed")
	}
	scripts := maps.Clone(composedScripts)
	used := strings.FieldsFunc(strings.Join(slices.Collect(maps.Keys(scripts)), "+"), func(r rune) bool {
		return r == '+'
	})
	names, err := fs.Glob(assets, "*/*.sh")
	if err != nil || len(names) == 0 {
		t.Fatal(names, err)
	}
	for _, name := range names {
		if base := strings.TrimSuffix(path.Base(name), ".sh"); !slices.Contains(used, base) {
			scripts[base] = asset(name)
		}
	}
	dir, files := t.TempDir(), slices.Sorted(maps.Keys(scripts))
	for name, text := range scripts {
		if err := os.WriteFile(path.Join(dir, name), []byte("set -eu\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// Lists of names are split into words on purpose, which shellcheck reports below this severity.
	cmd := exec.Command("shellcheck", append([]string{"--shell=sh", "--severity=warning", "--"}, files...)...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestAFailedStepStartsWithItsCause(t *testing.T) {
	progress := strings.Repeat("[certs] Generating a certificate\n", 40)
	const kubeadm = "error: error execution phase wait-control-plane: token abcdef.0123456789abcdef timed out\n" +
		"To see the stack trace of this error execute with --v=5 or higher\n"
	for output, want := range map[string]string{
		progress + kubeadm: "error execution phase wait-control-plane: token abcdef.*** timed out",
		progress + kubeadm +
			"error: etcd keeps crashing: bad flag\n": "etcd keeps crashing: bad flag",
		progress +
			"error execution phase kubelet-start: no\n\tdetail\n": "error execution phase kubelet-start: no",
		"Job for containerd.service failed.\nSee \"systemctl status containerd.service\" for details.\n": "" +
			"Job for containerd.service failed.",
		"mv: cannot move\n": "mv: cannot move",
	} {
		lines := strings.Split(stepFailure(output).Error(), "\n")
		if lines[0] != want || len(lines) > 10 || strings.Contains(strings.Join(lines, ""), "stack trace") {
			t.Errorf("got %q, want %q first", lines, want)
		}
	}
}

// An update may be repeated any number of times before it is reverted, and tried again afterwards.
func TestTryAndRevert(t *testing.T) {
	script := asset("scripts/revisions.sh") + `
echo old >"$1"; echo new >"$2"
try "$1"; try "$1"; cat "$1"
echo newer >"$2"; try "$1"; cat "$1"
revert "$1"; revert "$1"; cat "$1"
try "$1"; cat "$1"`
	path := t.TempDir() + "/a file"
	got, err := exec.Command("sh", "-euc", script, "sh", path, stagedPath(path)).CombinedOutput()
	if err != nil || string(got) != "new\nnewer\nold\nnewer\n" {
		t.Errorf("%v: %q", err, got)
	}
}
