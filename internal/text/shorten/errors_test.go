package shorten

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestJoinErrorsCountsWhatEveryCallLeftOut(t *testing.T) {
	many := slices.Repeat([]error{io.EOF}, MaxErrors+5)
	worded := fmt.Errorf("%w, then %w", io.EOF, io.ErrShortWrite)
	lines := strings.Split(JoinErrors(nil, worded, errors.Join(JoinErrors(many...), io.EOF)).Error(), "\n")
	if len(lines) != MaxErrors+1 || lines[0] != worded.Error() || !strings.HasPrefix(lines[MaxErrors], "and 7 more") {
		t.Errorf("got %d lines, from %q to %q", len(lines), lines[0], lines[len(lines)-1])
	}
	if err := JoinErrors(nil, nil); err != nil {
		t.Errorf("no errors gave %v", err)
	}
}
