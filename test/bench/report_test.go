//go:build bench

package bench

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// report is one Markdown table, printed when its benchmark ends.
type report struct {
	title string
	rows  [][]string
}

// targets tallies the verdicts of all benchmarks, which belong to the test binary as testing.M does.
var targets struct {
	sync.Mutex
	judged int
	missed []string
}

// printMissed ends the output of a run.
func printMissed() {
	if targets.judged == 0 {
		return
	}
	fmt.Printf("\n## Targets missed: %d of %d\n\n", len(targets.missed), targets.judged)
	for _, line := range targets.missed {
		fmt.Println("-", line)
	}
}

// newReport starts a table whose second column of figures is headed peer.
func newReport(t *testing.T, title, peer string) *report {
	r := &report{title: title, rows: [][]string{{"Case", "Pando", peer, "Result", "Target", "Met"},
		{"---", "---", "---", "---", "---", "---"}}}
	t.Cleanup(func() {
		fmt.Printf("\n## %s\n\n%s/%s, %d cores\n\n", title, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
		for _, row := range r.rows {
			fmt.Printf("| %s |\n", strings.Join(row, " | "))
		}
	})
	return r
}

// add appends a row. ours and peer are the figures from which the verdict's value was computed.
func (r *report) add(name, ours, peer string, v verdict) {
	r.rows = append(r.rows, []string{name, ours, peer, v.result, v.target, v.met})
	if v.target == "" {
		return
	}
	targets.Lock()
	defer targets.Unlock()
	if targets.judged++; v.met != "yes" {
		targets.missed = append(targets.missed,
			fmt.Sprintf("%s: %s: %s, and the target is %s", r.title, name, v.result, v.target))
	}
}

// verdict is a figure held against its target. The zero verdict leaves its columns empty.
type verdict struct{ result, target, met string }

// atMost, atLeast and noTarget show the value and the limit through format, such as "%.2f×" or "%.0f MiB".
func atMost(format string, value, limit float64) verdict {
	return judge(format, value, "at most", limit, value <= limit)
}

func atLeast(format string, value, limit float64) verdict {
	return judge(format, value, "at least", limit, value >= limit)
}

func noTarget(format string, value float64) verdict {
	return verdict{result: fmt.Sprintf(format, value)}
}

func judge(format string, value float64, bound string, limit float64, met bool) verdict {
	v := verdict{result: fmt.Sprintf(format, value), target: bound + " " + fmt.Sprintf(format, limit), met: "**no**"}
	if met {
		v.met = "yes"
	}
	return v
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.3f s", d.Seconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}
