package merge

import (
	"github.com/pando-k8s/pando/apply/internal/defaults"
	"github.com/pando-k8s/pando/apply/internal/diff"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// StoredVersions predicts how the server would store the live object and the target.
func (m *Merger) StoredVersions() (before, after *meta.Object) {
	return defaults.AsStored(m.model.Root, m.Live, m.Target())
}

// EstimateDiff predicts the diff of the update without asking the server.
func (m *Merger) EstimateDiff() []diff.FieldChange {
	before, after := m.StoredVersions()
	return diff.Objects(before, after, m.Body)
}

// OverlayDiff lists what setting every field of want would change, if nothing were removed.
func (m *Merger) OverlayDiff(want *meta.Object) []diff.FieldChange {
	before, after := defaults.AsStored(m.model.Root, m.Live, m.model.Overlay(m.Live, want))
	return diff.Objects(before, after, want)
}
