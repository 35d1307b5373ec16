package host

import (
	"os"
	"strings"
	"testing"
)

// standInRuntime reads its drop-ins at a restart, and fails in containerd's two ways. test/e2e tries the real one.
const standInRuntime = `
systemctl() {
	[ "$1" = restart ] || return 0
	cat /var/lib/conf.d/*.toml >/var/lib/loaded 2>/dev/null || true
	! grep -q crash /var/lib/loaded
}
containerd() { echo 'containerd: failed to load TOML' >&2 && return 1; }
ctr() {
	if grep -q typo /var/lib/loaded; then
		printf 'io.containerd.grpc.v1  cri  -  error\n  Message:  no such runtime\n'
	else
		echo 'io.containerd.grpc.v1  cri  linux/amd64  ok  '
	fi
}
discard_empty_chains() { :; }
enable_service() { :; }
`

func TestAChangeThatBreaksContainerdIsUndone(t *testing.T) {
	const setUp = `mount -t tmpfs test /var/lib
mkdir /var/lib/pando /var/lib/conf.d
cd /var/lib/conf.d
echo good >a.toml
printf '/var/lib/conf.d/%s.toml\n' a b >../pando/files
keep() { echo containerd >../pando/restart; sh -euc "$KEEP" sh "$PWD/$1.toml"; }
put() { keep "$1"; echo "$2" >new; mv new "$1.toml"; }
start() { sh -euc "$RUNTIME" sh "$@" || true; }
`
	const undone = "; it works again now that the change to /var/lib/conf.d/"
	const noCRI = "error: containerd's CRI plugin does not start: no such runtime"
	for steps, want := range map[string]string{
		"put a better; start": "a.toml better",
		"put a typo; start":   noCRI + undone + "a.toml is undone a.toml good",
		"put b crash; start": "error: containerd does not start: containerd: failed to load TOML" + undone +
			"b.toml is undone a.toml good",
		"keep a; start a.toml":                   "",
		"put a typo; put a typo2; start":         noCRI + undone + "a.toml is undone a.toml good",
		"put a better; start; put a typo; start": noCRI + undone + "a.toml is undone a.toml better",
		"put a typo; put a better; start":        "a.toml better",
		"keep a; put b typo; start a.toml": noCRI + undone +
			"a.toml, /var/lib/conf.d/b.toml is undone a.toml good",
		"echo typo >other.toml; keep a; start; rm other.toml": noCRI +
			"; undoing the change to /var/lib/conf.d/a.toml " +
			"has not helped, so check the other files in /etc/containerd/conf.d a.toml good typo",
	} {
		cmd := withOwnMounts(t, setUp+steps+"; ls -A; cat ../loaded")
		cmd.Env = append(os.Environ(), "KEEP="+keepPreviousScript,
			"RUNTIME="+standInRuntime+asset("scripts/runtime.sh"))
		output, err := cmd.CombinedOutput()
		if got := strings.Join(strings.Fields(string(output)), " "); err != nil || got != want {
			t.Errorf("%s: %v\ngot  %s\nwant %s", steps, err, got, want)
		}
	}
}
