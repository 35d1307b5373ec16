package release

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// PartClaim is one chart of a set with several, as it is to be installed.
type PartClaim struct {
	Name, Namespace string
	Chart           *chart.Chart
	Values          chart.Values
	// Digest is that of the Part.
	Digest   string
	TakeOver bool
}

// HelmValuesError says that a take-over would drop values of the Helm release.
type HelmValuesError struct {
	Namespace, Name string
	Paths           []string
}

func (e *HelmValuesError) Error() string {
	return fmt.Sprintf("the Helm release %q in namespace %q has values that would be lost: %s",
		e.Name, e.Namespace, shorten.List(e.Paths))
}

// ClaimPart looks for a Helm release of a part's name, and writes nothing. If there is one to take over, NextPart and
// DueHooks count it as installed, and Apply retires it. Its values are not inherited, since they would differ from
// one cluster to the next without showing in any document.
func (r *Release) ClaimPart(ctx context.Context, claim PartClaim) error {
	helm, err := findHelmRelease(ctx, r.client, claim.Namespace, claim.Name)
	switch {
	case apierrors.IsForbidden(err) && !claim.TakeOver:
		return nil
	case helm == nil:
		return err
	case !claim.TakeOver:
		return &HelmOwnsError{claim.Namespace, claim.Name}
	}
	if lost := helm.Values.Without(claim.Values).Paths(); len(lost) > 0 {
		return &HelmValuesError{claim.Namespace, claim.Name, lost}
	}
	r.takenOver, r.options.Apply.TakeOver = append(r.takenOver, helm), true

	part, isRecorded := r.record.Parts[claim.Name]
	if !isRecorded {
		if part.Revision = helm.Revision; helm.runs(claim.Chart, claim.Values) {
			part.Digest = claim.Digest
		}
	}
	if r.record.Parts == nil {
		r.record.Parts = map[string]Part{}
	}
	part.FromHelm = true
	r.record.Parts[claim.Name], r.record.Revision = part, max(r.record.Revision, part.Revision)
	return nil
}

// checkRollback keeps a rollback from deleting what ran before Pando came.
func (in *installation) checkRollback() error {
	for _, name := range in.leaving {
		if in.content.IsRollback && in.record.Parts[name].FromHelm {
			return fmt.Errorf("the rollback would delete the release %q, which was taken over from Helm since that "+
				"revision; change the sources instead", name)
		}
	}
	return nil
}
