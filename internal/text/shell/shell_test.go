package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestShellsReadBackWhatWasQuoted(t *testing.T) {
	for _, name := range []string{"sh", "bash", "zsh", "fish", "tcsh"} {
		if _, err := exec.LookPath(name); err != nil {
			continue
		}
		args := []string{"", "it's", "$(false) `false` ; & \\ \" * ~", "-n", `'\''`, "a!b", `end\`, "=a", "a=b"}
		if name != "tcsh" {
			args = append(args, "a b\nc")
		}
		got, err := exec.Command(name, "-c", "printf '%s|' "+Join(args...)).Output()
		if want := strings.Join(args, "|") + "|"; err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestPlainWordsStayUnquoted(t *testing.T) {
	if got, want := Join("ls", "--color=no", "/a/b.c", "a b"), "ls --color=no /a/b.c 'a b'"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
