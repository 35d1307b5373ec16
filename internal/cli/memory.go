package cli

import (
	"os"
	"runtime/debug"
	"sync"
)

// ballast is never written, so it takes no real memory. The garbage collector counts it all the same.
var ballast []byte //nolint:unused // Only the garbage collector looks at it.

// tuneGarbageCollector suits a run that keeps all its input in memory. By default, Go collects many times while a
// small input is read, and lets the heap grow to twice a large one. This allows 32 MiB and half of what is live.
var tuneGarbageCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 64<<20)
		debug.SetGCPercent(50)
	}
})
