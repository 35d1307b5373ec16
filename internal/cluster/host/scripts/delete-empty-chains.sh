
# Follows chains.sh: deletes the chains that a running kube-proxy has emptied, as it would at its next sync.
# The kernel refuses to delete one that has come into use again since it was listed.
empty_chains | while read -r chain; do
	nft delete chain ip kube-proxy "$chain" 2>/dev/null || true
done
