//go:build bench

package bench

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
)

// report is one Markdown table, printed when its benchmark ends.
type report struct{ rows [][]string }

// newReport starts a table whose second column of figures is headed peer.
func newReport(t *testing.T, title, peer string) *report {
	r := &report{rows: [][]string{{"Case", "Pando", peer, "Result", "Target", "Met"},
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
