package cli

import (
	"sync"

	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
)

// showBundleProgress gives each transfer under way a line, and counts the bytes of all.
func showBundleProgress(display *ui.Progress) func(bundle.Progress) {
	var mu sync.Mutex
	done := map[string]int64{}
	var sum int64
	return func(p bundle.Progress) {
		mu.Lock()
		defer mu.Unlock()
		verb := "downloading"
		if p.Writing {
			verb = "writing"
		} else {
			sum += p.Done - done[p.Name]
			done[p.Name] = p.Done
			display.Count("downloaded " + mebibytes(sum))
		}
		if p.Finished {
			display.Drop(p.Name)
		} else {
			display.Set(p.Name, verb)
		}
	}
}
