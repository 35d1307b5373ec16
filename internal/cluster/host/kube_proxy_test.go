package host

import (
	"os/exec"
	"testing"
)

// standInNFT lists a table in which two endpoints have gone, and refuses to delete any chain.
const standInNFT = `
nft() {
	if [ "$1" != list ]; then
		echo "$*"
		return 1
	fi
	printf 'table ip kube-proxy {\n'
	printf '\tchain %s {\n\t}\n\n' filter-input endpoint-A-default/kubernetes/tcp/https__10.0.0.1/6443
	printf '\tchain endpoint-B-default/web/tcp/__10.244.0.2/80 {\n\t\tmeta l4proto tcp dnat to 10.244.0.2:80\n\t}\n\n'
	printf '\tchain endpoint-C-default/web/tcp/__10.244.0.3/80 {\n\t}\n}\n'
}
`

func TestOnlyEmptyEndpointChainsAreDeleted(t *testing.T) {
	const want = "delete chain ip kube-proxy endpoint-A-default/kubernetes/tcp/https__10.0.0.1/6443\n" +
		"delete chain ip kube-proxy endpoint-C-default/web/tcp/__10.244.0.3/80\n"
	output, err := exec.Command("sh", "-euc", standInNFT+deleteEmptyChainsScript).CombinedOutput()
	if err != nil || string(output) != want {
		t.Errorf("got %v, and\n%s", err, output)
	}
}
