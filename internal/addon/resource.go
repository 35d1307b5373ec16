package addon

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/rollout"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/manifest"
)

// DecodeResource does for an Addon in a file what the API server does for one that it stores: it refuses unknown
// fields and invalid values, and fills in the defaults. Fetch checks the sources.
func DecodeResource(object manifest.Object, defaultNamespace string) (*v1alpha1.Addon, error) {
	obj := &v1alpha1.Addon{}
	encoded, err := json.Marshal(object.Object)
	if err == nil {
		err = manifest.Decode(object.Position.File, encoded, obj)
	}
	if err != nil {
		return nil, relocate(err, object)
	}
	obj.Namespace = cmp.Or(obj.Namespace, defaultNamespace)
	r := &obj.Spec.Rollout
	r.WaveSize = cmp.Or(r.WaveSize, new(intstr.FromString("25%")))
	r.Timeout = cmp.Or(r.Timeout, &metav1.Duration{Duration: 5 * time.Minute})

	var errs []error
	check := func(isValid bool, path, problem string) {
		if !isValid {
			at := object.At(strings.Split(path, ".")...)
			errs = append(errs, &manifest.Error{Position: at, Err: errors.New(path + ": " + problem)})
		}
	}
	check(len(obj.Name) <= 63 && len(validation.IsDNS1123Subdomain(obj.Name)) == 0,
		"metadata.name", "must be at most 63 lower-case letters, digits, '-' and '.'")
	check(len(validation.IsDNS1123Label(obj.Namespace)) == 0, "metadata.namespace", "is no name of a namespace")
	check(len(obj.Spec.Sources) > 0, "spec.sources", "must list at least one source")
	size, err := intstr.GetScaledValueFromIntOrPercent(r.WaveSize, 100, true)
	check(err == nil && size >= 1 && (r.WaveSize.Type == intstr.Int || size <= 100),
		"spec.rollout.waveSize", "must be a number from 1, or from 1% to 100%")
	check(r.MaxFailures >= 0, "spec.rollout.maxFailures", "cannot be negative")
	check(r.Timeout.Duration >= time.Second, "spec.rollout.timeout", "must be a duration of at least 1s")
	check(slices.Contains([]v1alpha1.AddonDeletionPolicy{"", v1alpha1.AddonRetain, v1alpha1.AddonDelete},
		obj.Spec.DeletionPolicy), "spec.deletionPolicy", "must be Retain or Delete")
	_, err = rollout.Selector(obj.Spec)
	check(err == nil, "spec", fmt.Sprint(err))
	return obj, errors.Join(errs...)
}

// relocate moves errors to their place in the object's file, since they were found in its JSON.
func relocate(err error, object manifest.Object) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var errs []error
		for _, each := range joined.Unwrap() {
			errs = append(errs, relocate(each, object))
		}
		return errors.Join(errs...)
	}
	if located, ok := errors.AsType[*manifest.Error](err); ok {
		err = located.Err
	}
	var path []string
	if field, ok := errors.AsType[*fieldpath.Error](err); ok {
		path = field.Path
	}
	return &manifest.Error{Position: object.At(path...), Err: err}
}

// InDependencyOrder returns Addons in their order, except that each follows those among them that it depends on.
func InDependencyOrder(addons []*v1alpha1.Addon) (ordered []*v1alpha1.Addon, _ error) {
	for left := slices.Clone(addons); len(left) > 0; {
		next := slices.IndexFunc(left, func(a *v1alpha1.Addon) bool {
			return !slices.ContainsFunc(left, func(b *v1alpha1.Addon) bool {
				return a.Namespace == b.Namespace && slices.Contains(a.Spec.DependsOn, b.Name)
			})
		})
		if next < 0 {
			var names []string
			for _, a := range left {
				names = append(names, a.Name)
			}
			return nil, fmt.Errorf("dependsOn has a cycle among the Addons %s", shorten.List(names))
		}
		ordered = append(ordered, left[next])
		left = slices.Delete(left, next, next+1)
	}
	return ordered, nil
}
