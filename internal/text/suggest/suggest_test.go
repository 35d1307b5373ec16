package suggest

import (
	"slices"
	"testing"
)

func TestClosest(t *testing.T) {
	names := []string{"type", "labels", "label", "id", "terminationGracePeriodSeconds"}
	for word, want := range map[string]string{
		"typ": "type", "lables": "labels", "LABEL": "label", "terminationGracePeriodSecs": names[4],
		"x": "", "": "", "volumes": "",
	} {
		if got := Closest(word, names); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func TestBySpellingReturnsTheFirstFewTies(t *testing.T) {
	spellings := func(name string) []string { return []string{name + "x", name + "y"} }
	got := BySpelling("az", []string{"a", "far", "A"}, spellings)
	if want := []string{"a", "A"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := BySpelling("zx", []string{"a", "b", "c", "d"}, spellings); len(got) != maxSuggestions {
		t.Errorf("got %q", got)
	}
}
