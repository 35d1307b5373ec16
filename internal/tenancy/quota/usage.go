package quota

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Object is what a quota needs to know of an object.
type Object struct {
	Namespace, Name string
	UID             types.UID
	ResourceVersion string

	usage corev1.ResourceList
	// until is when a terminating pod stops using anything but its place in count/pods.
	until time.Time
}

// DeepCopy returns an Object that shares nothing with o.
func (o *Object) DeepCopy() *Object {
	out := *o
	out.usage = o.usage.DeepCopy()
	return &out
}

// Usage returns what o uses at a time, under every name that a quota may have for it. Callers must not change it.
func (o *Object) Usage(now time.Time) corev1.ResourceList {
	if !o.until.IsZero() && now.After(o.until) {
		return corev1.ResourceList{countOf(pods): number(1)}
	}
	return o.usage
}

// Decoder reads an object into a pointer to its Go type.
type Decoder func(into any) error

// Measure reads an object of a resource, and counts it as a ResourceQuota does.
func Measure(of schema.GroupResource, decode Decoder) (*Object, error) {
	switch of {
	case pods:
		return measure(of, decode, measurePod)
	case services:
		return measure(of, decode, measureService)
	case volumeClaims:
		return measure(of, decode, measureVolumeClaim)
	case resourceClaims:
		return measure(of, decode, measureResourceClaim)
	default:
		return measure(of, decode, func(*metav1.PartialObjectMetadata, *Object) {})
	}
}

func measure[T any, P interface {
	*T
	metav1.Object
}](of schema.GroupResource, decode Decoder, details func(P, *Object)) (*Object, error) {
	typed := P(new(T))
	if err := decode(typed); err != nil {
		return nil, fmt.Errorf("read one of the %s: %w", of, err)
	}
	o := &Object{
		Namespace: typed.GetNamespace(), Name: typed.GetName(), UID: typed.GetUID(),
		ResourceVersion: typed.GetResourceVersion(), usage: corev1.ResourceList{countOf(of): number(1)},
	}
	// Some core resources are also counted under their bare name.
	if counted, ok := ResourceOf(corev1.ResourceName(of.Resource)); ok && counted == of {
		o.usage[corev1.ResourceName(of.Resource)] = number(1)
	}
	details(typed, o)
	return o, nil
}

func countOf(of schema.GroupResource) corev1.ResourceName {
	return corev1.ResourceName(countPrefix + of.String())
}

func number(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.DecimalSI) }

func measureService(service *corev1.Service, o *Object) {
	balanced := service.Spec.Type == corev1.ServiceTypeLoadBalancer
	if balanced {
		o.usage[corev1.ResourceServicesLoadBalancers] = number(1)
	} else if service.Spec.Type != corev1.ServiceTypeNodePort {
		return
	}
	allocate := service.Spec.AllocateLoadBalancerNodePorts
	var nodePorts int64
	for _, port := range service.Spec.Ports {
		if !balanced || allocate == nil || *allocate || port.NodePort != 0 {
			nodePorts++
		}
	}
	o.usage[corev1.ResourceServicesNodePorts] = number(nodePorts)
}

func measureVolumeClaim(claim *corev1.PersistentVolumeClaim, o *Object) {
	// A claim that was lowered after a failed expansion still has what was allocated.
	size := greater(claim.Spec.Resources.Requests, claim.Status.AllocatedResources)[corev1.ResourceStorage]
	size = size.DeepCopy()
	size.RoundUp(0)
	o.usage[corev1.ResourceRequestsStorage] = size
	class, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]
	if !annotated && claim.Spec.StorageClassName != nil {
		class = *claim.Spec.StorageClassName
	}
	if class != "" {
		prefix := corev1.ResourceName(class + perStorageClass)
		o.usage[prefix+corev1.ResourcePersistentVolumeClaims] = number(1)
		o.usage[prefix+corev1.ResourceRequestsStorage] = size
	}
}

// resourceClaim reads every version of a ResourceClaim. Before v1beta2, a request had the fields of Exactly itself.
type resourceClaim struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Devices struct {
			Requests []struct {
				Devices        `json:",inline"`
				Exactly        *Devices  `json:"exactly"`
				FirstAvailable []Devices `json:"firstAvailable"`
			} `json:"requests"`
		} `json:"devices"`
	} `json:"spec"`
}

// Devices is a request for devices of one class. It is exported so that decoders can fill it in.
type Devices struct {
	Class string                          `json:"deviceClassName"`
	Mode  resourcev1.DeviceAllocationMode `json:"allocationMode"`
	Count int64                           `json:"count"`
}

// measureResourceClaim counts the most that each request can be given.
func measureResourceClaim(claim *resourceClaim, o *Object) {
	for _, request := range claim.Spec.Devices.Requests {
		var most corev1.ResourceList
		for _, choice := range append(request.FirstAvailable, *cmp.Or(request.Exactly, &request.Devices)) {
			if choice.Mode == resourcev1.DeviceAllocationModeAll {
				choice.Count = resourcev1.AllocationResultsMaxSize
			}
			if choice.Class != "" {
				name := corev1.ResourceName(choice.Class + corev1.ResourceClaimsPerClass)
				most = greater(most, corev1.ResourceList{name: number(choice.Count)})
			}
		}
		Add(o.usage, most)
	}
}
