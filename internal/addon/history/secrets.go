package history

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/kube"
)

const (
	format     = 1
	secretType = "pando.dev/history"
	dataKey    = "content"
	// partSize is below the 1 MiB that a Secret may hold.
	partSize = 900 << 10

	// RecordOfLabel has the ID of the set that a Secret tells about. Pruning knows that it goes with the set.
	RecordOfLabel = "pando.dev/record-of"
	// partsLabel has the ID that all Secrets of one revision share.
	partsLabel = "pando.dev/history"
	// numberLabel and summaryAnnotation are only on a revision's first Secret.
	numberLabel       = "pando.dev/revision"
	summaryAnnotation = "pando.dev/revision"
)

var secrets = kube.Resource{Version: "v1", Kind: "Secret", Plural: "secrets", Namespaced: true}

// parts says how to put a revision's content together.
type parts struct {
	ID     string `json:"id"`
	Count  int    `json:"count"`
	SHA256 string `json:"sha256"`
}

// summary is the content of summaryAnnotation.
type summary struct {
	Format int `json:"format"`
	Revision
	StoredLimit  int    `json:"limit"`
	StoredDigest string `json:"digest"`
	Parts        parts  `json:"parts"`
}

func (r *Revision) annotations() map[string]string {
	text, _ := json.Marshal(summary{format, *r, r.Limit, r.Digest, r.parts}) // Its types cannot fail.
	return map[string]string{summaryAnnotation: string(text)}
}

// NewerFormatError says that a revision was written by a later release.
type NewerFormatError struct {
	Secret string
	Format int
}

func (e *NewerFormatError) Error() string {
	return fmt.Sprintf("%s is in format %d, which needs a newer Pando", e.Secret, e.Format)
}

// revisionsIn reads the summaries in the metadata of one set's Secrets.
func revisionsIn(list []*unstructured.Unstructured) (revisions Revisions) {
	for _, secret := range list {
		number, err := strconv.Atoi(secret.GetLabels()[numberLabel])
		if err != nil {
			continue
		}
		var s summary
		err = json.Unmarshal([]byte(secret.GetAnnotations()[summaryAnnotation]), &s)
		r, name := s.Revision, "Secret "+secret.GetNamespace()+"/"+secret.GetName()
		switch {
		case s.Format > format:
			r = Revision{Status: Unreadable, Err: &NewerFormatError{name, s.Format}}
		case err != nil || s.Format < 1 || s.Parts.Count < 1:
			r = Revision{Status: Unreadable, Err: fmt.Errorf("%s is damaged", name)}
		default:
			r.Limit, r.Digest, r.parts = s.StoredLimit, s.StoredDigest, s.Parts
		}
		r.Number, r.parts.ID = number, secret.GetLabels()[partsLabel]
		revisions = append(revisions, r)
	}
	slices.SortFunc(revisions, func(a, b Revision) int { return a.Number - b.Number })
	return revisions
}

// secretName is that of a part of a revision. Only the first has the number, which creating it claims.
func (s Set) secretName(r *Revision, part int) string {
	if part == 0 {
		return fmt.Sprintf("%s.v%d", s.secretPrefix(), r.Number)
	}
	return fmt.Sprintf("%s.%s-%d", s.secretPrefix(), r.parts.ID, part)
}

func (s Set) newSecret(r *Revision, part int, data []byte) *unstructured.Unstructured {
	secret := &unstructured.Unstructured{Object: map[string]any{
		"type": secretType, "immutable": true, "data": map[string]any{dataKey: base64.StdEncoding.EncodeToString(data)},
	}}
	labels := map[string]string{RecordOfLabel: s.ID(), partsLabel: r.parts.ID}
	if part == 0 {
		labels[numberLabel] = strconv.Itoa(r.Number)
		secret.SetAnnotations(r.annotations())
	}
	secret.SetName(s.secretName(r, part))
	secret.SetLabels(labels)
	return secret
}
