package quota

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// Add adds more to total.
func Add(total, more corev1.ResourceList) {
	for name, amount := range more {
		sum := total[name].DeepCopy()
		sum.Add(amount)
		total[name] = sum
	}
}

// greater returns the larger amount of each resource.
func greater(a, b corev1.ResourceList) corev1.ResourceList {
	out := corev1.ResourceList{}
	maps.Copy(out, a)
	for name, amount := range b {
		if amount.Cmp(out[name]) > 0 {
			out[name] = amount
		}
	}
	return out
}

// excess returns by how much usage is above base, for the resources of hard where it is.
func excess(usage, base, hard corev1.ResourceList) corev1.ResourceList {
	out := corev1.ResourceList{}
	for name := range hard {
		amount := usage[name].DeepCopy()
		if amount.Sub(base[name]); amount.Sign() > 0 {
			out[name] = amount
		}
	}
	return out
}
