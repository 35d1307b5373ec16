# Follows logs.sh: prints the end of the container's log that the argument names.
tail -n 300 -- "$1" | cut -d' ' -f4- | gist 12
