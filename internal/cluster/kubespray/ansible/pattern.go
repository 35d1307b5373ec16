package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

const (
	letters       = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	maxNameLength = 1024
)

var (
	bracketedWithPort = regexp.MustCompile(`^\[(.+)\]:([0-9]+)$`)
	nameWithPort      = regexp.MustCompile(`^((?:[^:\[\]]|\[[^\]]*\])+):([0-9]+)$`)
	errTooManyHosts   = fmt.Errorf("the inventory has more than %d hosts; check its ranges", maxHosts)
)

// expandPattern turns w[01:03]:2222 into its host names, and its port or "".
func expandPattern(pattern string) (names []string, port string, err error) {
	if len(pattern) > maxNameLength {
		return nil, "", fmt.Errorf("a host's name is longer than %d characters", maxNameLength)
	}
	for _, withPort := range []*regexp.Regexp{bracketedWithPort, nameWithPort} {
		if parts := withPort.FindStringSubmatch(pattern); parts != nil && isBalanced(parts[1]) {
			pattern, port = parts[1], parts[2]
			break
		}
	}
	names = []string{""}
	for {
		head, rest, found := strings.Cut(pattern, "[")
		bounds, tail, closed := strings.Cut(rest, "]")
		members := []string{""}
		if found && !closed {
			return nil, "", errors.New("a [ is not closed")
		}
		if found {
			if members, err = expandRange(bounds); err != nil {
				return nil, "", err
			}
		}
		if len(names)*len(members) > maxHosts {
			return nil, "", errTooManyHosts
		}
		if names, pattern = combine(names, head, members), tail; !found {
			return names, port, checkHostName(names[0])
		}
	}
}

// isBalanced tells the inside of [::1]:22 from that of [a:b]-x[1:2]:22.
func isBalanced(text string) bool {
	before, _, closes := strings.Cut(text, "]")
	return !closes || strings.Contains(before, "[")
}

func combine(starts []string, middle string, ends []string) []string {
	names := make([]string, 0, len(starts)*len(ends))
	for _, start := range starts {
		for _, end := range ends {
			names = append(names, start+middle+end)
		}
	}
	return names
}

// checkHostName refuses what can only be a typo, though Ansible would try to connect to it.
func checkHostName(name string) error {
	if _, err := netip.ParseAddr(name); err == nil {
		return nil
	}
	switch {
	case strings.Contains(name, "="):
		return errors.New("a host's name must come before its variables; a group's variables go under [GROUP:vars]")
	case strings.HasSuffix(name, ":"):
		return errors.New("a host's name cannot end with ':'; if this is YAML, the file's name must end with .yaml")
	case name == "" || name == "---" || strings.ContainsAny(name, "]:`<>,;\u00a0"):
		return errors.New("expected a host's name, such as node1, node[1:3] or node1:2222")
	}
	return nil
}

// expandRange expands the inside of [01:10:2] or [a:c].
func expandRange(bounds string) ([]string, error) {
	malformed := errors.New("a range must be like [1:3], [01:10:2] or [a:c]")
	parts := strings.Split(bounds, ":")
	if len(parts) == 2 {
		parts = append(parts, "1")
	}
	if len(parts) != 3 {
		return nil, malformed
	}
	begin, end := cmp.Or(parts[0], "0"), parts[1]
	first, firstErr := strconv.ParseUint(begin, 10, 32)
	last, lastErr := strconv.ParseUint(end, 10, 32)
	step, stepErr := strconv.ParseUint(parts[2], 10, 32)
	name := func(n uint64) string { return strconv.FormatUint(n, 10) }
	switch {
	case stepErr != nil || step == 0:
		return nil, malformed
	case len(begin) == 1 && len(end) == 1 && strings.Contains(letters, begin) && strings.Contains(letters, end):
		first, last = uint64(strings.Index(letters, begin)), uint64(strings.Index(letters, end))
		name = func(n uint64) string { return letters[n : n+1] }
	case firstErr != nil || lastErr != nil:
		return nil, malformed
	case len(begin) > 1 && begin[0] == '0':
		if len(begin) != len(end) {
			return nil, errors.New("both ends of a range with leading zeros must have the same length")
		}
		name = func(n uint64) string { return fmt.Sprintf("%0*d", len(begin), n) }
	}
	if first > last {
		return nil, errors.New("a range ends before it begins")
	}
	if (last-first)/step >= maxHosts {
		return nil, errTooManyHosts
	}
	var members []string
	for n := first; n <= last; n += step {
		members = append(members, name(n))
	}
	return members, nil
}
