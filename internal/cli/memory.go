package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// tuneGarbageCollector suits a run that keeps all its input in memory. By default, Go collects many times while a
// small input is read, and lets the heap grow to twice a large one.
var tuneGarbageCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		setGCPercentAfterEachCycle(struct{}{})
	}
})

func setGCPercentAfterEachCycle(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new([64]byte), setGCPercentAfterEachCycle, struct{}{})
}

// gcPercent lets the heap grow by 32 MiB, or by a quarter of what is live if that is more. It is capped, since the
// runtime applies it to the next cycle's heap until it has been set again.
func gcPercent(liveBytes uint64) int { return int(max(25, 100*(32<<20)/max(liveBytes, 8<<20))) }
