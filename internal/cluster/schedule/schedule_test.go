package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestNext(t *testing.T) {
	last := time.Date(2030, 1, 1, 23, 30, 0, 0, time.FixedZone("", -4*3600))
	for schedule, want := range map[string]string{
		"0 3 * * *": "2030-01-03 03:00", "@hourly": "2030-01-02 04:00", "@every 6h": "2030-01-02 09:30",
		"0 0 30 2 *": "never", "TZ=UTC": "in UTC", "61 * * * *": "above maximum", "": "empty",
	} {
		if got := fmt.Sprint(Next(schedule, last)); !strings.Contains(got, want) {
			t.Errorf("%q: %s, want %s", schedule, got, want)
		}
	}
}
