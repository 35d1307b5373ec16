package clusters

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

var _ converge.NoteReceiver = (*progress)(nil)

func (p *progress) Noted(note cluster.Problem) {
	p.events.record(corev1.EventTypeNormal, "StepNote", "note "+note.Host, shorten.Message(note.String()))
}
