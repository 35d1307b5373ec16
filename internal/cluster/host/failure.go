package host

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/redact"
)

var (
	// causePattern matches the line in which kubeadm, or one of Pando's scripts, says why it failed.
	causePattern = regexp.MustCompile(`^(?i:error)(: | execution phase )`)
	// noisePattern matches the advice that kubeadm and systemctl print after the cause.
	noisePattern = regexp.MustCompile(`^\s*$|^To see the stack trace|^See "systemctl status `)
)

// stepFailure turns the end of a failed step's output into an error that starts with the cause.
func stepFailure(output string) error {
	const shown = 8
	lines := slices.DeleteFunc(strings.Split(redact.Log(output), "\n"), noisePattern.MatchString)
	if len(lines) == 0 {
		return fmt.Errorf("it failed on the host with no output; see `journalctl -u %s` there", stepService)
	}
	at := len(lines) - 1
	for i, line := range lines {
		if causePattern.MatchString(line) {
			at = i
		}
	}
	cause := strings.TrimPrefix(lines[at], "error: ")
	if lines = slices.Delete(lines, at, at+1); len(lines) == 0 {
		return errors.New(cause)
	}
	return fmt.Errorf("%s\nthe end of its output, which is in %s/step.log on the host:\n%s",
		cause, runDir, indent(strings.Join(lines[max(0, len(lines)-shown):], "\n")))
}
