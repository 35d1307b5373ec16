# Written by Pando. Approves each kubelet's request for a serving certificate if, but for its key, it is byte for
# byte the one that the table allows that node. Other requests stay pending.
# Arguments: the table, and a folder in which to remember the requests that it does not allow.
set -eu
export LC_ALL=C
table=$1
cd "$2"

# allowed USER REQUEST checks a request, which is PEM in base64.
allowed() {
	pattern=$(while read -r node _ rest; do [ "system:node:$node" != "$1" ] || echo "$rest"; done <"$table")
	body=$(echo "$2" | base64 -d | sed '1d;$d' | base64 -d 2>/dev/null | base64 -w 64)
	# Only one plain block is sure to mean the same to the signer.
	plain=$(printf '%s\n' '-----BEGIN CERTIFICATE REQUEST-----' "$body" '-----END CERTIFICATE REQUEST-----' | base64 -w 0)
	[ -n "$pattern" ] && [ "$plain" = "$2" ] || return 1
	case $(echo "$body" | base64 -d | od -An -v -tx1 | tr -d ' \n') in
	3081??$pattern* | 3082????$pattern*) ;;
	*) return 1 ;;
	esac
}

# Whoever makes a request chooses its name, which may hold anything. In a URL's form it is one word.
pending='{{range .items}}{{if not .status.conditions}}{{urlquery .metadata.name}} {{.spec.request}} '
pending=$pending'{{urlquery .spec.username}}{{"\n"}}{{end}}{{end}}'
kubectl --request-timeout 20s get certificatesigningrequests.v1.certificates.k8s.io \
	--field-selector spec.signerName=kubernetes.io/kubelet-serving -o "go-template=$pending" >pending
sort -o pending pending

# A kubelet that is not approved asks again all day, so each request is judged once for each table.
refused=refused-$(sha256sum <"$table" | cut -c1-64)
touch "$refused"
comm -12 "$refused" pending >next
comm -13 "$refused" pending | while read -r line; do
	name=${line%% *} request=${line#* } user=${line##* }
	case $name in *[!a-z0-9-]* | -*) continue ;; esac
	if allowed "$(echo "$user" | sed 's/%3A/:/g')" "${request%% *}"; then
		kubectl --request-timeout 20s certificate approve "$name" </dev/null || true
	else
		echo "$line" >>next
	fi
done
rm refused-*
sort -o "$refused" next
