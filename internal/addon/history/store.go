package history

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// Store is the history of one set. It keeps no state, and is safe for concurrent use.
type Store struct {
	client *kube.Client
	set    Set
}

// New makes no request. set and namespace are apply.Options' ApplySet and Namespace.
func New(client *kube.Client, namespace, set string) *Store {
	return &Store{client, Set{namespace, set}}
}

// Warning is how a run reports an error of its history.
func Warning(err error) manifest.Warning {
	return manifest.Warning{Position: manifest.Position{File: "history"}, Message: err.Error()}
}

func (s *Store) ref(name string) kube.Ref {
	return kube.Ref{Resource: secrets, Namespace: s.set.Namespace, Name: name}
}

func (s *Store) listSecrets(ctx context.Context) ([]*unstructured.Unstructured, error) {
	list, err := listMetadata(ctx, s.client, secrets, s.set.Namespace, partsLabel+","+RecordOfLabel+"="+s.set.ID())
	if err != nil {
		return nil, fmt.Errorf("list the history of %s: %w", s.set, err)
	}
	return list, nil
}

// List returns the revisions, with one request for metadata.
func (s *Store) List(ctx context.Context) (Revisions, error) {
	list, err := s.listSecrets(ctx)
	return revisionsIn(list), err
}

// Load returns the content of a revision that List has returned, whole or not at all.
func (s *Store) Load(ctx context.Context, r *Revision) (*Content, error) {
	content, err := s.load(ctx, r)
	if err != nil {
		return nil, fmt.Errorf("read revision %d of %s: %w", r.Number, s.set, err)
	}
	return content, nil
}

func (s *Store) load(ctx context.Context, r *Revision) (*Content, error) {
	if r.Err != nil {
		return nil, r.Err
	}
	var packed []byte
	for part := range r.parts.Count {
		secret, err := s.client.Get(ctx, s.ref(s.set.secretName(r, part)))
		if err != nil {
			return nil, err
		}
		encoded, _, _ := unstructured.NestedString(secret.Object, "data", dataKey)
		if packed, err = base64.StdEncoding.AppendDecode(packed, []byte(encoded)); err != nil {
			return nil, err
		}
	}
	if checksum(packed) != r.parts.SHA256 {
		return nil, errors.New("it is damaged: its content does not match its checksum")
	}
	return decodeContent(packed)
}

// Delete removes the whole history.
func (s *Store) Delete(ctx context.Context) error {
	list, err := s.listSecrets(ctx)
	if err != nil {
		return err
	}
	return s.deleteSecrets(ctx, list)
}

// trim deletes the revisions beyond a limit, and the parts that killed runs have left.
func (s *Store) trim(ctx context.Context, limit int) error {
	list, err := s.listSecrets(ctx)
	if err != nil {
		return err
	}
	return s.deleteSecrets(ctx, garbage(list, limit))
}

// garbage leaves recent parts without a revision, since another run may be about to complete them.
func garbage(list []*unstructured.Unstructured, limit int) []*unstructured.Unstructured {
	const abandonedAfter = 10 * time.Minute
	revisions, isExpired := revisionsIn(list), map[string]bool{}
	for _, r := range revisions {
		isExpired[r.parts.ID] = false
	}
	for _, r := range revisions.expired(limit) {
		isExpired[r.parts.ID] = true
	}
	var newest time.Time // by the server's clock
	for _, secret := range list {
		if created := secret.GetCreationTimestamp().Time; created.After(newest) {
			newest = created
		}
	}
	return slices.DeleteFunc(slices.Clone(list), func(secret *unstructured.Unstructured) bool {
		if expired, hasRevision := isExpired[secret.GetLabels()[partsLabel]]; hasRevision {
			return !expired
		}
		return newest.Sub(secret.GetCreationTimestamp().Time) < abandonedAfter
	})
}

// deleteSecrets deletes the first Secret of each revision before any other, so that none is listed without its parts.
func (s *Store) deleteSecrets(ctx context.Context, list []*unstructured.Unstructured) error {
	slices.SortStableFunc(list, func(a, b *unstructured.Unstructured) int {
		return len(b.GetLabels()[numberLabel]) - len(a.GetLabels()[numberLabel])
	})
	for _, secret := range list {
		err := s.client.Delete(ctx, s.ref(secret.GetName()), kube.DeleteOptions{UID: secret.GetUID()})
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return fmt.Errorf("delete from the history of %s: %w", s.set, err)
		}
	}
	return nil
}
