// Package guides runs the commands that the README and the docs show.
package guides

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Where a block runs, as the second word of its fence says.
const (
	InSandbox   = ""
	InFresh     = "fresh" // on a control plane of its own, with no operator
	InLab       = "lab"
	WithMirror  = "mirror"
	InCheckout  = "checkout"
	FromModule  = "module"
	FromArchive = "archive"
	FromImage   = "image"
	AsTheTests  = "tests" // the block that starts these tests
)

var places = []string{InSandbox, InFresh, InLab, WithMirror, InCheckout, FromModule, FromArchive, FromImage, AsTheTests}

// Command is a line for the shell, with the output that the page shows for it.
type Command struct {
	Line, Where string
	Shown       []string
}

var blockPattern = regexp.MustCompile("(?ms)^```(sh|console) ?(\\w*)\n(.*?)\n```$")

// Read returns the commands of a page's sh and console blocks.
func Read(t *testing.T, page string) (commands []Command) {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range blockPattern.FindAllStringSubmatch(strings.ReplaceAll(string(text), "\\\n", ""), -1) {
		if !slices.Contains(places, block[2]) {
			t.Fatalf("%s: a block is marked %q", page, block[2])
		}
		for line := range strings.SplitSeq(block[3], "\n") {
			if command, prompted := strings.CutPrefix(line, "$ "); prompted || block[1] == "sh" {
				commands = append(commands, Command{Line: command, Where: block[2]})
			} else if last := &commands[len(commands)-1]; strings.TrimSpace(line) != "..." {
				last.Shown = append(last.Shown, line)
			}
		}
	}
	return commands
}

// Run has shell, a bash, run the page's commands for one place.
// Each must succeed, and print the lines shown in their order.
// The standIns are pairs of a text in the commands, such as a registry's name, and what takes its place.
func Run(t *testing.T, shell *exec.Cmd, page, where string, standIns ...string) {
	t.Helper()
	const separator = "\x1e"
	commands := slices.DeleteFunc(Read(t, page), func(c Command) bool { return c.Where != where })
	if len(commands) == 0 && where != InSandbox {
		t.Fatalf("%s has no block marked %q", page, where)
	}
	script := "set -o pipefail; exec 2>&1\n"
	for _, c := range commands {
		worst := 0
		if strings.HasPrefix(c.Line, "pando diff") || strings.HasPrefix(c.Line, "pando cluster plan") ||
			strings.HasPrefix(c.Line, "pando addon diff") {
			worst = 1 // there are changes
		}
		script += fmt.Sprintf("%s\n[ $? -le %d ] || exit 1; printf %s\n",
			strings.NewReplacer(standIns...).Replace(c.Line), worst, separator)
	}
	shell.Args = append(shell.Args, "-c", script)
	output, err := shell.Output()
	printed := strings.Split(string(output), separator)
	if last := len(printed) - 1; err != nil {
		t.Fatalf("%s: %s: %v\n%s", page, commands[min(last, len(commands)-1)].Line, err, printed[last])
	}
	for i, c := range commands {
		lines := strings.Split(printed[i], "\n")
		for _, shown := range c.Shown {
			at := slices.Index(lines, shown)
			if at < 0 {
				t.Errorf("%s: %s: the page shows %q, and it printed:\n%s", page, c.Line, shown, printed[i])
				break
			}
			lines = lines[at+1:]
		}
	}
}
