# kube-proxy in nftables mode empties an endpoint's chain some time before it deletes it, and on starting trusts
# every such chain that it finds. If it restarts in between, traffic to that endpoint is lost for up to an hour.

# empty_chains prints the names of the endpoint chains that hold no rule.
empty_chains() {
	nft list table ip kube-proxy 2>/dev/null | sed -n '/^[[:space:]]*chain endpoint-/{N;s/^[[:space:]]*chain \([^ ]*\) {\n[[:space:]]*}$/\1/p;}'
}

# discard_empty_chains has the next kube-proxy write them anew, unless one is running. A chain that is in use cannot be
# deleted, so each gets a name with a slash, which kube-proxy takes for a leftover of its own.
discard_empty_chains() {
	! grep -qsx kube-proxy /proc/[0-9]*/comm || return 0
	empty_chains | while read -r chain; do
		nft rename chain ip kube-proxy "$chain" "discarded-$$/${chain%%/*}" || true
	done
}
