package addons

import "testing"

func TestAdviseForAddon(t *testing.T) {
	for _, tt := range []struct{ message, want string }{
		{
			"a: it is immutable; add --recreate to do it\nb: refused",
			"a: it is immutable; set spec.recreate: true to delete it and create it anew\nb: refused",
		},
		{"it is x's; apply once with --force-conflicts to take it over; or leave it", "it is x's; or leave it"},
		{"not ready; container c says: unknown flag --port", "not ready; container c says: unknown flag --port"},
	} {
		if got := adviseForAddon(tt.message); got != tt.want {
			t.Errorf("got %q, want %q", got, tt.want)
		}
	}
}
