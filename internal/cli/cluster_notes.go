package cli

import (
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
)

var _ converge.NoteReceiver = (*clusterProgress)(nil)

func (p *clusterProgress) Noted(note cluster.Problem) {
	p.Log(p.style.Yellow("note:") + " " + ui.Printable(note.String()))
}
