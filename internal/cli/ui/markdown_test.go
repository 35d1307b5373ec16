package ui

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func markdownOf(t *testing.T, c Comment) string {
	var out strings.Builder
	if err := c.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	const text = "a|b\n````\n</details> @team"
	const escaped = "a&#124;b &#96;&#96;&#96;&#96; &#60;/details&#62; @&#8203;team"
	got := markdownOf(t, Comment{
		Title: text, Notes: []string{text}, Columns: []string{"A"}, Rows: []Row{{Cells: []string{text}}},
		Details: []Detail{{text, text + "\r"}},
	})
	want := fmt.Sprintf("### %[1]s\n\n- %[1]s\n\n| A |\n| --- |\n| %[1]s |\n\n"+
		"<details><summary>%[1]s</summary>\n\n`````diff\n%[2]s\\r\n`````\n\n</details>\n", escaped, text)
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestMarkdownIsBounded(t *testing.T) {
	c := Comment{Title: strings.Repeat("<", 99999), Columns: []string{"A"}}
	for range 300 {
		c.Notes = append(c.Notes, strings.Repeat("é", 50))
		c.Rows = append(c.Rows, Row{Cells: []string{strings.Repeat("é", 400)}})
		c.Details = append(c.Details, Detail{"big", "x" + strings.Repeat("é", 7000)})
	}
	c.Rows = append(c.Rows, Row{Cells: []string{"the last deletion"}, Urgent: true})
	got := markdownOf(t, c)
	if len(got) > 65536 || !utf8.ValidString(got) ||
		strings.Count(got, "<details>") != strings.Count(got, "</details>") {
		t.Errorf("%d bytes, or cut in the wrong place", len(got))
	}
	for _, want := range []string{"the last deletion", "of 301 rows, 299 of 300 details", "[cut: 2001 more bytes"} {
		if !strings.Contains(got, want) {
			t.Errorf("it lacks %q, and ends with %q", want, got[len(got)-300:])
		}
	}
}
