package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/pando-k8s/pando/kube"
)

// Run is one apply of a set.
type Run struct {
	Content *Content
	// Digest identifies the input. The default is a digest of Content.Objects.
	Digest string
	Source Source
	// Paths are the input's local files and folders. The first that is in a Git work tree gives Source its commit.
	Paths []string
	// RollbackTo is the revision that Content came from, if any.
	RollbackTo int
	// Limit is how many revisions stay. The default is DefaultLimit.
	Limit int

	Status Status
	// Changed makes a run that succeeded a revision even if the last one has the same Digest.
	Changed bool
	// Waited says that the run has seen the objects ready. If so, a last revision that failed has now succeeded.
	Waited bool
}

// decision is what a run does to the history.
type decision int

const (
	leave decision = iota
	add
	setStatus // of the last revision
)

func decide(last *Revision, run Run) decision {
	switch {
	case last == nil || last.Digest != run.Digest:
		return add
	case run.Status == Unfinished:
		return leave
	case last.Status == Unfinished:
		return setStatus
	case last.Status == Failed && run.Status == Failed: // Retries must not push the good revisions out.
		return leave
	case run.Changed:
		return add
	case last.Status == Failed && run.Waited:
		return setStatus
	}
	return leave
}

// Record adds a revision for a run, unless the last one says the same: then it only lists metadata, and returns nil.
// A run may be recorded as Unfinished once it has begun to write, and then ended with Finish or another Record.
func (s *Store) Record(ctx context.Context, run Run) (*Revision, error) {
	revisions, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range revisions {
		if _, isNewer := errors.AsType[*NewerFormatError](r.Err); isNewer {
			return nil, r.Err
		}
	}
	if run.Digest == "" {
		if run.Digest, err = run.Content.digest(); err != nil {
			return nil, err
		}
	}
	last := revisions.Last()
	switch decide(last, run) {
	case add:
		return s.add(ctx, run, last)
	case setStatus:
		return last, s.Finish(ctx, last, run.Status)
	default:
		return nil, nil
	}
}

// Finish sets the status of a revision.
func (s *Store) Finish(ctx context.Context, r *Revision, status Status) error {
	r.Status = status
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": r.annotations()}})
	if err == nil {
		_, err = s.client.Patch(ctx, s.ref(s.set.secretName(r, 0)), types.MergePatchType, patch, writeOptions)
	}
	if err != nil {
		return fmt.Errorf("record the end of revision %d of %s: %w", r.Number, s.set, err)
	}
	return s.trim(ctx, r.Limit)
}

var writeOptions = kube.WriteOptions{FieldManager: "pando"}

func (s *Store) add(ctx context.Context, run Run, last *Revision) (*Revision, error) {
	r := &Revision{
		Number: 1, Time: time.Now().UTC().Truncate(time.Second), User: s.user(ctx), Status: run.Status,
		Source: run.Source.withCommit(ctx, run.Paths), RollbackTo: run.RollbackTo, Objects: len(run.Content.Objects),
		Limit: cmp.Or(run.Limit, DefaultLimit), Digest: run.Digest,
	}
	if last != nil {
		r.Number = last.Number + 1
	}
	packed, err := run.Content.encode()
	if err == nil {
		err = s.write(ctx, r, packed)
	}
	if err != nil {
		return nil, fmt.Errorf("add to the history of %s: %w", s.set, err)
	}
	return r, s.trim(ctx, r.Limit)
}

// write creates the first Secret last. If another run has taken the number, it takes the next.
func (s *Store) write(ctx context.Context, r *Revision, packed []byte) error {
	chunks := slices.Collect(slices.Chunk(packed, partSize))
	r.parts = parts{ID: rand.String(10), Count: len(chunks), SHA256: checksum(packed)}
	for part := 1; part < len(chunks); part++ {
		if err := s.create(ctx, s.set.newSecret(r, part, chunks[part])); err != nil {
			return err
		}
	}
	const attempts = 50
	for last := r.Number + attempts; ; r.Number++ {
		if err := s.create(ctx, s.set.newSecret(r, 0, chunks[0])); !apierrors.IsAlreadyExists(err) || r.Number == last {
			return err
		}
	}
}

// create accepts a Secret of the same revision: that is an attempt whose answer was lost.
func (s *Store) create(ctx context.Context, secret *unstructured.Unstructured) error {
	ref := s.ref(secret.GetName())
	_, err := s.client.Create(ctx, ref, secret, writeOptions)
	if apierrors.IsAlreadyExists(err) {
		if live, _ := s.client.Get(ctx, ref); live != nil &&
			live.GetLabels()[partsLabel] == secret.GetLabels()[partsLabel] {
			return nil
		}
	}
	return err
}

// user returns "" if the server does not say.
func (s *Store) user(ctx context.Context) (name string) {
	reviews := kube.Resource{
		Group: "authentication.k8s.io", Version: "v1", Kind: "SelfSubjectReview", Plural: "selfsubjectreviews",
	}
	if review, err := s.client.Create(ctx, kube.Ref{Resource: reviews}, nil, kube.WriteOptions{}); err == nil {
		name, _, _ = unstructured.NestedString(review.Object, "status", "userInfo", "username")
	}
	return name
}
