package host

import (
	"strings"
	"testing"
)

// standInKubelet stops the pod's sandbox only after three looks at it, and until then restarts the member between them.
const standInKubelet = `
good=/var/lib/pando/good
live() { echo /var/lib/etcd.yaml; }
sync() { :; }
sleep() { :; }
systemctl() { :; }
end_container() { :; }
ctr() {
	if [ "$3" = containers ]; then
		printf 'exited\nsandbox\n'
	elif [ "$(wc -l </var/lib/looks)" -lt 3 ]; then
		echo >>/var/lib/looks
		mkdir -p /var/lib/etcd/member
		printf 'sandbox\nother\n'
	else
		echo other
	fi
}
`

func TestAMembersDataIsRemovedOnlyAfterItsPod(t *testing.T) {
	const setUp = `mount -t tmpfs test /var/lib
cd /var/lib
mkdir -p pando/good etcd/member
touch looks etcd.yaml pando/good/etcd pando/mark.next
`
	text := setUp + standInKubelet + asset("scripts/mounts.sh") + asset("scripts/clear-member.sh") +
		"wc -l <looks; find . -mindepth 1 | LC_ALL=C sort"
	output, err := withOwnMounts(t, text, "h1", "/var/lib/etcd").CombinedOutput()
	const want = "3 ./looks ./pando ./pando/good ./pando/mark.json"
	if got := strings.Join(strings.Fields(string(output)), " "); err != nil || got != want {
		t.Errorf("%v\ngot  %s\nwant %s", err, got, want)
	}
}
