package v1alpha1

// IPv6Network has the IPv6 ranges of a dual-stack cluster. IPv4 stays the primary family.
//
// +kubebuilder:validation:XValidation:rule="!cidr(self.podCIDR).containsCIDR(cidr(self.serviceCIDR)) && !cidr(self.serviceCIDR).containsCIDR(cidr(self.podCIDR))",message="podCIDR and serviceCIDR must not overlap"
type IPv6Network struct {
	// PodCIDR is the range of the pods, such as fd00:10:244::/56. Each node takes a /64 of it.
	// +kubebuilder:validation:MaxLength=43
	// +kubebuilder:validation:XValidation:rule="isCIDR(self) && cidr(self).ip().family() == 6 && cidr(self) == cidr(self).masked()",message="must be an IPv6 range such as fd00:10:244::/56"
	PodCIDR string `json:"podCIDR"`
	// ServiceCIDR is the range of the Services, such as fd00:10:96::/112.
	// +kubebuilder:validation:MaxLength=43
	// +kubebuilder:validation:XValidation:rule="isCIDR(self) && cidr(self).ip().family() == 6 && cidr(self) == cidr(self).masked() && cidr(self).prefixLength() >= 108 && cidr(self).prefixLength() <= 124",message="must be an IPv6 range between a /108 and a /124, such as fd00:10:96::/112"
	ServiceCIDR string `json:"serviceCIDR"`
}

// LoadBalancer serves Services of type LoadBalancer with MetalLB, which announces them by ARP and NDP.
type LoadBalancer struct {
	// Addresses are unused addresses on the nodes' network. Each is an address, a CIDR, or FIRST-LAST.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=91
	Addresses []string `json:"addresses"`
}
