package release

import (
	"strings"
	"testing"
)

func TestAChartLeavesOnlyWithAllItsReleases(t *testing.T) {
	parts := func(names string) map[string]Part {
		found := map[string]Part{}
		for name := range strings.FieldsSeq(names) {
			found[name] = Part{}
		}
		return found
	}
	for _, tt := range []struct{ before, after, want string }{
		{"db web", "web", "db"},
		{"db web", "", "db web"},
		{"helmCharts:db", "helmCharts:db,web", ""},
		{"helmCharts:db,web", "helmCharts:web", ""},
		{"helmCharts:db,web", "dns", "helmCharts:db,web"},
		{"db", "helmCharts:db", ""},
	} {
		got := record{Parts: parts(tt.before)}.leaving(&Content{Parts: parts(tt.after)})
		if strings.Join(got, " ") != tt.want {
			t.Errorf("from %q to %q: got %q, want %q", tt.before, tt.after, got, tt.want)
		}
	}
}
