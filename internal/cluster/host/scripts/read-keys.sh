# Prints each file of the arguments that exists, as "PATH BASE64".
for path; do
	[ -f "$path" ] || continue
	content=$(base64 -w0 <"$path")
	printf '%s %s\n' "$path" "$content"
done
