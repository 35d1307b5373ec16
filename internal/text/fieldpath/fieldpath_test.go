package fieldpath

import "testing"

func TestNotation(t *testing.T) {
	for _, test := range [][2]string{
		{Join(), ""},
		{Join("hosts", "0", "name"), "hosts[0].name"},
		{Join("labels", "example.com/rack"), `labels["example.com/rack"]`},
		{Join("0", "a-b", ""), `0.a-b[""]`},
		{Child(Index("ports", 2), "80"), "ports[2].80"},
	} {
		if got, want := test[0], test[1]; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
