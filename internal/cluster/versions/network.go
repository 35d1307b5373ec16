package versions

// The releases of the components that spec.network brings. Clusters of every minor version get them.
const (
	Flannel         = "v0.28.11"
	NetworkPolicies = "v1.1.1"
	MetalLB         = "v0.16.2"
)

// Their images.
const (
	FlannelImage           = "ghcr.io/flannel-io/flannel:" + Flannel
	NetworkPoliciesImage   = "registry.k8s.io/networking/kube-network-policies:" + NetworkPolicies
	MetalLBControllerImage = "quay.io/metallb/controller:" + MetalLB
	MetalLBSpeakerImage    = "quay.io/metallb/speaker:" + MetalLB
)

// SourceFile is a file in a project's repository.
type SourceFile struct{ Path, SHA256 string }

// MetalLBSource is where the files of MetalLB's release are served.
const MetalLBSource = "https://raw.githubusercontent.com/metallb/metallb/" + MetalLB + "/"

// MetalLBCRDs lists MetalLB's CRDs. It does not start without all of them.
func MetalLBCRDs() []SourceFile {
	crd := func(plural, sha256 string) SourceFile {
		return SourceFile{"config/crd/bases/metallb.io_" + plural + ".yaml", sha256}
	}
	return []SourceFile{
		crd("bfdprofiles", "4fca9265f73c250b5600de0f70da9caf7234ff056d672f04e427e8cb5a0bd5c5"),
		crd("bgpadvertisements", "b926c24e804cc4661303e8fcdf8b201d548eb2d5cfcaaa6e03b3886ad2ffc623"),
		crd("bgppeers", "69bac04cb3aa631d33ae19dd688f213884297100f22ae3887d067a824d803d65"),
		crd("communities", "7ef6d1b609821534b5abafba70c89d24f76d786118a0016d3ffbde44c077ddfa"),
		crd("configurationstates", "d168dc1bb8f133ed44e10ceaa1425a47dd9de9da6e8ffe961005331cf5f1f0a8"),
		crd("ipaddresspools", "173b10b9e72b94fdb1cf52e927186d5831cdb26e099dd3b6290d9a99a8972be8"),
		crd("l2advertisements", "d88161943eb8b5e8670ea2c1a8b5e55667b995f198741a4e485da753a1ef1765"),
		crd("servicebgpstatuses", "cd7845350112caeb995b9761d0ba9a44c29859db6c191b4a325e5eaa68a1e000"),
		crd("servicel2statuses", "26c1a39882c585e628b71c78152cb361a6379a9db2f87edafb0e605284e386a9"),
	}
}
