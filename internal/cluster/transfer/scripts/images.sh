# consume imports the OCI archive on standard input. containerd files each layer under the digest that it computes, so
# one with other bytes is part of no image. Arguments: the digests of the layers to check, and the images' names.
consume() {
	ctr -n k8s.io images import - >/dev/null
	[ -z "$1" ] || stored=$(ctr -n k8s.io content ls -q)
	for layer in $1; do
		case $stored in *"$layer"*) ;; *) echo "the layer $layer does not match its checksum" >&2 && exit 1 ;; esac
	done
	shift
	# Garbage collection skips pinned images, which could not be pulled again.
	for image; do ctr -n k8s.io images label "$image" io.cri-containerd.pinned=pinned >/dev/null; done
}
