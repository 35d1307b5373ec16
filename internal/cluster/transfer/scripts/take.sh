# take COUNT [OPERAND...] copies up to COUNT bytes of standard input. Unlike head, it is sure to read no further.
take() {
	count=$1
	shift
	dd bs=256K iflag=count_bytes,fullblock status=none count="$count" "$@"
}
