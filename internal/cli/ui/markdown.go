package ui

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

const (
	// maxComment is GitHub's limit. It is kept to in bytes, and so in characters however they are counted.
	maxComment = 65536
	// maxDetail and maxCell keep one long text from crowding out the rest.
	maxDetail = 12000
	maxCell   = 600
	// maxOpenRows is the longest table that is not folded.
	maxOpenRows = 25
)

// Comment is a preview for a pull request. All its text is plain, and is escaped when it is written.
type Comment struct {
	Title   string
	Notes   []string
	Columns []string
	Rows    []Row
	Details []Detail
}

// Row is one line of the table. If not all fit, the Urgent ones are kept first.
type Row struct {
	Cells  []string
	Urgent bool
}

// Detail is a folded block, coloured as a diff.
type Detail struct{ Title, Text string }

// Write prints the comment as GitHub's Markdown, and says at the end what did not fit.
func (c Comment) Write(w io.Writer) error {
	const reserve = 1000 // for the table's frame and the last note
	var out strings.Builder
	out.WriteString("### " + inline(c.Title) + "\n\n")
	cutNotes, cutDetails := 0, 0
	for _, note := range c.Notes {
		if line := "- " + inline(note) + "\n"; out.Len()+len(line) <= maxComment/8 {
			out.WriteString(line)
		} else {
			cutNotes++
		}
	}
	table, cutRows := c.table(maxComment*3/4 - out.Len())
	out.WriteString(table)
	for _, detail := range c.Details {
		if block := detail.markdown(); out.Len()+len(block) <= maxComment-reserve {
			out.WriteString(block)
		} else {
			cutDetails++
		}
	}
	if cutNotes+cutRows+cutDetails > 0 {
		fmt.Fprintf(&out, "\n**Cut to fit a comment:** %d of %d rows, %d of %d details and %d of %d notes "+
			"are left out. The text output has them all.\n",
			cutRows, len(c.Rows), cutDetails, len(c.Details), cutNotes, len(c.Notes))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// table keeps the rows in their order, and returns how many had no room.
func (c Comment) table(room int) (_ string, cut int) {
	if len(c.Rows) == 0 {
		return "", 0
	}
	lines := make([]string, len(c.Rows))
	for _, urgent := range []bool{true, false} {
		for i, row := range c.Rows {
			if row.Urgent != urgent {
				continue
			}
			if line := tableRow(row.Cells); len(line) <= room {
				lines[i], room = line, room-len(line)
			} else {
				cut++
			}
		}
	}
	table := "\n" + tableRow(c.Columns) + strings.Repeat("| --- ", len(c.Columns)) + "|\n" + strings.Join(lines, "")
	if len(c.Rows) > maxOpenRows {
		table = fmt.Sprintf("\n<details><summary>%d rows</summary>\n%s\n</details>\n", len(c.Rows), table)
	}
	return table, cut
}

func tableRow(cells []string) string {
	line := "|"
	for _, cell := range cells {
		line += " " + inline(cell) + " |"
	}
	return line + "\n"
}

func (d Detail) markdown() string {
	text := strings.TrimRight(Printable(strings.ToValidUTF8(d.Text, "?")), "\n")
	if len(text) > maxDetail {
		text = fmt.Sprintf("%s\n[cut: %d more bytes, which the text output has]",
			strings.ToValidUTF8(text[:maxDetail], ""), len(text)-maxDetail)
	}
	// Only a fence at least as long closes the block.
	longest := 2
	for _, run := range strings.FieldsFunc(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return fmt.Sprintf("\n<details><summary>%s</summary>\n\n%sdiff\n%s\n%[2]s\n\n</details>\n",
		inline(d.Title), fence, text)
}

// inline returns one line with no markup. Character references are text both in Markdown and in HTML.
func inline(text string) string {
	var out strings.Builder
	for _, r := range Printable(text) {
		switch {
		case out.Len() >= maxCell:
			return out.String() + " (cut)"
		case unicode.IsSpace(r):
			out.WriteByte(' ')
		case r == '@':
			out.WriteString("@&#8203;") // The space of no width keeps it from notifying anyone.
		case strings.ContainsRune("\\`*_[]<>|&~#$!", r):
			fmt.Fprintf(&out, "&#%d;", r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
