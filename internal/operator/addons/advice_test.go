package addons

import "testing"

func TestAdviseForAddon(t *testing.T) {
	for message, want := range map[string]string{
		"a: it is immutable; add --recreate to do it\nb: refused":                        "a: it is immutable; set spec.recreate: true to delete it and create it anew\nb: refused",
		"the set belongs to x; apply once with --force-conflicts to take it over; sorry": "the set belongs to x; sorry",
		"not ready; pod p has container c in Error: unknown flag --port":                 "not ready; pod p has container c in Error: unknown flag --port",
	} {
		if got := adviseForAddon(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
