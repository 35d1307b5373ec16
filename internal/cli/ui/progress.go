package ui

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	redrawInterval = 100 * time.Millisecond
	// countInterval is how often a counter is worth a line in a log.
	countInterval = 2 * time.Second
)

// Progress shows work under way: on a terminal as lines that are redrawn in place and vanish at the end,
// elsewhere as a plain line for each piece of news. It is safe for concurrent use.
type Progress struct {
	out  io.Writer
	size func() (width, height int) // nil when out is no terminal

	mu        sync.Mutex
	count     string
	countedAt time.Time
	keys      []string
	lines     map[string]string
	drawn     int
	redraw    *time.Timer
	stopped   bool
}

// NewProgress starts a display on out. Call Stop before anything else is written to the terminal.
func NewProgress(out io.Writer) *Progress {
	p := &Progress{out: out, lines: map[string]string{}, countedAt: time.Now()}
	if fd, ok := terminal(out); ok {
		p.size = func() (int, int) {
			if width, height, err := term.GetSize(fd); err == nil && width > 1 && height > 3 {
				return width, height
			}
			return 80, 24
		}
	}
	return p
}

// Count sets the first line, which may change very often: "applying 120/2000".
func (p *Progress) Count(text string) {
	p.update(func() {
		if p.count = text; p.size == nil && time.Since(p.countedAt) >= countInterval {
			p.countedAt = time.Now()
			fmt.Fprintln(p.out, Printable(text))
		}
	})
}

// Set gives key a line of its own, "key: text", or changes that line.
func (p *Progress) Set(key, text string) {
	line := Printable(key + ": " + strings.Join(strings.Fields(text), " "))
	p.update(func() {
		was, known := p.lines[key]
		if p.lines[key] = line; !known {
			p.keys = append(p.keys, key)
		}
		if p.size == nil && was != line {
			fmt.Fprintln(p.out, line)
		}
	})
}

// Drop takes away the line of key.
func (p *Progress) Drop(key string) {
	p.update(func() {
		delete(p.lines, key)
		p.keys = slices.DeleteFunc(p.keys, func(k string) bool { return k == key })
	})
}

// Log prints a line that stays, above those that change. The caller makes it Printable.
func (p *Progress) Log(line string) {
	p.update(func() { fmt.Fprint(p.out, p.erase()+line+"\n") })
}

// Clear takes away all changing lines at once, so that something else can be printed.
func (p *Progress) Clear() {
	p.update(func() {
		p.count, p.keys, p.lines = "", nil, map[string]string{}
		fmt.Fprint(p.out, p.erase())
	})
}

// Stop clears the changing lines. Later calls of any method do nothing.
func (p *Progress) Stop() {
	p.update(func() {
		p.stopped = true
		fmt.Fprint(p.out, p.erase())
	})
}

func (p *Progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return
	}
	change()
	if p.size != nil && p.redraw == nil && !p.stopped {
		p.redraw = time.AfterFunc(redrawInterval, p.draw)
	}
}

func (p *Progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.redraw = nil; p.stopped {
		return
	}
	var lines []string
	if p.count != "" {
		lines = append(lines, Printable(p.count))
	}
	for _, key := range p.keys {
		lines = append(lines, p.lines[key])
	}
	width, height := p.size()
	lines = fit(lines, width, height)
	frame := p.erase()
	for _, line := range lines {
		frame += line + "\n"
	}
	p.drawn = len(lines)
	fmt.Fprint(p.out, frame)
}

// erase returns what takes the drawn lines off the screen.
func (p *Progress) erase() string {
	if p.drawn == 0 {
		return ""
	}
	up := p.drawn
	p.drawn = 0
	return fmt.Sprintf("\x1b[%dA\r\x1b[J", up)
}

// fit cuts lines so that none wraps or scrolls, since those could not be erased.
func fit(lines []string, width, height int) []string {
	if room := height - 2; len(lines) > room {
		lines = append(lines[:room-1:room-1], fmt.Sprintf("and %d more", len(lines)-room+1))
	}
	fitted := make([]string, len(lines))
	for i, line := range lines {
		if runes := []rune(line); len(runes) >= width {
			line = string(runes[:width-2]) + "…"
		}
		fitted[i] = line
	}
	return fitted
}
