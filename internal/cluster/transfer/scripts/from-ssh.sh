# Feeds consume from standard input.
# Arguments: "" or, for compressed input, the status to exit with if the host has no gzip; then those of consume.
no_gzip=$1
shift
if [ -z "$no_gzip" ]; then
	consume "$@"
else
	command -v gzip >/dev/null || exit "$no_gzip"
	gzip -d | consume "$@"
fi
