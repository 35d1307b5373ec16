package release

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/kube"
)

const (
	recordPrefix    = "pando.release."
	setRecordPrefix = "pando.hooks."
	recordFormat    = 1
	recordKey       = "record"
	recordType      = "pando.dev/release"
)

// record is what is stored about a release, in a Secret since it may hold values.
type record struct {
	Format int `json:"format"`
	// Revision is 0 until an install has finished, and counts the changes of the chart or the values.
	Revision int `json:"revision"`
	// HighestRevision is set after a rollback, so that templates never see a revision's number for a second change.
	HighestRevision int `json:"highestRevision,omitempty"`
	// Chart reads like "podinfo 6.9.2". Digest covers the chart and the values.
	Chart  string `json:"chart,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Parts has the charts of a set that may have several, by release name.
	Parts map[string]Part `json:"parts,omitempty"`
	// HelmValues are the values of the Helm release that was taken over, less those that the user has set since.
	HelmValues storedValues `json:"helmValues,omitempty"`
	// DeleteHooks are kept because the chart is not at hand when a release is deleted. Parts have their own.
	DeleteHooks []*unstructured.Unstructured `json:"deleteHooks,omitempty"`
	Unfinished  *unfinishedRun               `json:"unfinished,omitempty"`
}

// unfinishedRun is a run with hooks that has begun. A run with the same goal resumes it.
type unfinishedRun struct {
	// Goal is the digest that the run installs, or "delete".
	Goal string `json:"goal"`
	// ID tells the hook objects of this run from those that earlier runs left.
	ID string `json:"id"`
	// Done lists the events whose hooks have all succeeded.
	Done []chart.Event `json:"done,omitempty"`
	// Leaving names the parts whose delete hooks are among those of the run.
	Leaving []string `json:"leaving,omitempty"`
}

type recordStore struct {
	client *kube.Client
	ref    kube.Ref
	setID  string
}

var secrets = kube.Resource{Version: "v1", Kind: "Secret", Plural: "secrets", Namespaced: true}

func secretRef(namespace, name string) kube.Ref {
	return kube.Ref{Resource: secrets, Namespace: namespace, Name: name}
}

func getIfExists(ctx context.Context, client *kube.Client, ref kube.Ref) (*unstructured.Unstructured, error) {
	object, err := client.Get(ctx, ref)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

func secretData(secret *unstructured.Unstructured, key string) ([]byte, error) {
	encoded, _, _ := unstructured.NestedString(secret.Object, "data", key)
	return base64.StdEncoding.DecodeString(encoded)
}

func (s recordStore) String() string { return "Secret " + s.ref.Namespace + "/" + s.ref.Name }

func (s recordStore) read(ctx context.Context) (r record, _ error) {
	secret, err := getIfExists(ctx, s.client, s.ref)
	if err != nil {
		return r, fmt.Errorf("read the release's record, %s: %w", s, err)
	} else if secret == nil {
		return r, nil
	}
	data, err := secretData(secret, recordKey)
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	switch {
	case r.Format > recordFormat:
		return r, fmt.Errorf("%s is in format %d, which needs a newer Pando", s, r.Format)
	case err != nil || r.Format < 1:
		return r, fmt.Errorf("%s is not a valid record of a release; "+
			"if you delete it, the next run counts as an install, and runs the install hooks", s)
	}
	return r, nil
}

func (s recordStore) write(ctx context.Context, r record) error {
	r.Format = recordFormat
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	secret := &unstructured.Unstructured{Object: map[string]any{
		"type": recordType, "data": map[string]any{recordKey: base64.StdEncoding.EncodeToString(data)},
	}}
	// With this label, the record does not keep the set's namespace from being pruned. A post-delete hook needs both.
	if !slices.ContainsFunc(r.allDeleteHooks(), func(h chart.Hook) bool { return h.RunsAt(chart.PostDelete) }) {
		secret.SetLabels(map[string]string{history.RecordOfLabel: s.setID})
	}
	if _, err := s.client.Apply(ctx, s.ref, secret, kube.WriteOptions{FieldManager: "pando", Force: true}); err != nil {
		return fmt.Errorf("write the release's record, %s: %w", s, err)
	}
	return nil
}

func (s recordStore) delete(ctx context.Context) error {
	if err := s.client.Delete(ctx, s.ref, kube.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the release's record, %s: %w", s, err)
	}
	return nil
}
