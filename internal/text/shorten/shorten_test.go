package shorten

import (
	"strings"
	"testing"
)

func TestMessageIsCutBetweenCharacters(t *testing.T) {
	fits := strings.Repeat("a", 999)
	for message, want := range map[string]string{
		"": "", fits + "b": fits + "b", fits + "bc": fits + "b...", fits + "é": fits + "...",
	} {
		if got := Message(message); got != want {
			t.Errorf("%d bytes gave ...%s", len(message), strings.TrimPrefix(got, fits))
		}
	}
}

func TestList(t *testing.T) {
	for items, want := range map[string]string{
		"": "", "a": "a", "abcde": "a, b, c, d, e", "abcdef": "a, b, c, d and 2 more",
	} {
		if got := List(strings.Split(items, "")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
