//go:build linux

package lab

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// Uplink calls run, and returns how many bytes the lab's commands sent to its hosts meanwhile, headers included.
// A bridge counts what starts at its own address, and not what passes between hosts.
func (l *Lab) Uplink(ctx context.Context, run func()) (int64, error) {
	before, err := l.sent(ctx)
	if err != nil {
		return 0, err
	}
	run()
	after, err := l.sent(ctx)
	return after - before, err
}

func (l *Lab) sent(ctx context.Context) (int64, error) {
	table, err := parts.Output(l.Command(ctx, "cat", "/proc/net/dev"))
	if err != nil {
		return 0, err
	}
	const transmitted = 8 // the column, after eight for what was received
	_, row, _ := strings.Cut(table, networks()[0].bridge+":")
	if columns := strings.Fields(row); len(columns) > transmitted {
		return strconv.ParseInt(columns[transmitted], 10, 64)
	}
	return 0, fmt.Errorf("the lab's bridge is not in:\n%s", table)
}
