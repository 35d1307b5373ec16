package hnc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// reach returns a selector for the descendants to which HNC copies u, or nil if it copies u nowhere.
func (f Flags) reach(u *unstructured.Unstructured, mode Mode) (labels.Selector, error) {
	if mode != modePropagate && mode != modeAllow || f.neverCopies(u) {
		return nil, nil
	}
	annotations := u.GetAnnotations()
	if none, err := parseBool(annotations, annotationNone); none || err != nil {
		return nil, err
	}
	all, err := parseBool(annotations, annotationAll)
	if err != nil {
		return nil, err
	}
	selector, err := parseSelect(annotations[annotationSelect])
	if err != nil {
		return nil, fmt.Errorf("annotation %s: %w", annotationSelect, err)
	}
	subtrees, err := parseTreeSelect(annotations[annotationTreeSelect])
	if err != nil {
		return nil, fmt.Errorf("annotation %s: %w", annotationTreeSelect, err)
	}
	if selector = selector.Add(subtrees...); mode == modeAllow && selector.Empty() && !all {
		return nil, nil
	}
	return selector, nil
}

// neverCopies reports whether HNC leaves u alone whatever its annotations say.
func (f Flags) neverCopies(u *unstructured.Unstructured) bool {
	for key, value := range u.GetLabels() {
		if slices.Contains(f.noPropagationLabels, key+"="+value) {
			return true
		}
	}
	if _, byOpenShift := u.GetAnnotations()["openshift.io/description"]; byOpenShift || len(u.GetFinalizers()) > 0 {
		return true
	}
	switch u.GroupVersionKind().GroupKind() {
	case schema.GroupKind{Kind: "Secret"}:
		return u.Object["type"] == string(corev1.SecretTypeServiceAccountToken) ||
			u.Object["type"] == "helm.sh/release.v1"
	case schema.GroupKind{Kind: "ConfigMap"}:
		return u.GetName() == "kube-root-ca.crt" || u.GetName() == "istio-ca-root-cert"
	}
	return false
}

func parseBool(annotations map[string]string, key string) (bool, error) {
	if annotations[key] == "" {
		return false, nil
	}
	value, err := strconv.ParseBool(annotations[key])
	if err != nil {
		return false, fmt.Errorf("annotation %s: %q is neither true nor false", key, annotations[key])
	}
	return value, nil
}

// parseSelect goes by way of a LabelSelector as HNC does, and so rejects "!=", "<" and ">".
func parseSelect(text string) (labels.Selector, error) {
	parsed, err := metav1.ParseToLabelSelector(text)
	if err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(parsed)
}

// parseTreeSelect turns "a" and "!a" into requirements on the tree label of a.
func parseTreeSelect(text string) ([]labels.Requirement, error) {
	if text == "" {
		return nil, nil
	}
	var terms, included []string
	for term := range strings.SplitSeq(text, ",") {
		term = strings.TrimSpace(term)
		name, negated := strings.CutPrefix(term, "!")
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%q is not the name of a namespace", name)
		}
		if terms = append(terms, term+treeLabelSuffix); !negated {
			included = append(included, name)
		}
	}
	if len(included) > 1 {
		return nil, fmt.Errorf("only one name may be without a \"!\", and there are %s", strings.Join(included, ", "))
	}
	return labels.ParseToRequirements(strings.Join(terms, ","))
}
