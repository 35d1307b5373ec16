package plan

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/manifest"
)

// Progress is how far one stage of a run has come.
type Progress struct {
	Stage       string
	Done, Total int
	Object      meta.ID
	Reason      string
}

// Reporter collects the warnings of a run, and reports its progress. It is safe for concurrent use.
type Reporter struct {
	mu         sync.Mutex
	onProgress func(Progress)
	warnings   []manifest.Warning
	finished   int
}

// Warn adds a warning.
func (r *Reporter) Warn(at manifest.Position, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(r.warnings, manifest.Warning{Position: at, Message: fmt.Sprintf(format, args...)})
}

// Advance counts one more object as done.
func (r *Reporter) Advance(stage string, total int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished++
	if r.onProgress != nil {
		r.onProgress(Progress{Stage: stage, Done: r.finished, Total: total})
	}
}

// Done returns how many objects advance has counted.
func (r *Reporter) Done() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.finished
}

// Restart starts the count again for another stage.
func (r *Reporter) Restart() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished = 0
}

func (r *Reporter) waiting(done, total int, id meta.ID, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.onProgress != nil {
		r.onProgress(Progress{Stage: "waiting", Done: done, Total: total, Object: id, Reason: reason})
	}
}

// SortedWarnings returns the warnings by position, without repeats.
func (r *Reporter) SortedWarnings() []manifest.Warning {
	r.mu.Lock()
	defer r.mu.Unlock()
	slices.SortFunc(r.warnings, func(a, b manifest.Warning) int {
		return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), cmp.Compare(a.Position.Line, b.Position.Line),
			cmp.Compare(a.Message, b.Message))
	})
	r.warnings = slices.Compact(r.warnings)
	return r.warnings
}
