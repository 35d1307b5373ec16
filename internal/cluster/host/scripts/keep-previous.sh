# Keeps the present version of each file in the arguments beside it, or notes that there is none, for runtime.sh to go
# back to. What an interrupted run has kept stays, since containerd has not worked with anything newer.
for path; do
	kept=${path%/*}/.${path##*/}.pando
	if [ -e "$kept-previous" ] || [ -e "$kept-absent" ]; then
		continue
	elif [ -e "$path" ]; then
		ln -- "$path" "$kept-previous"
	else
		(umask 022 && mkdir -p -- "${path%/*}")
		: >"$kept-absent"
	fi
	sync -d -- "${path%/*}"
done
