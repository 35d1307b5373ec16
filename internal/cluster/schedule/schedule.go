// Package schedule evaluates the cron schedules of backups.
package schedule

import (
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Next returns the first time after the given one at which a schedule is due.
func Next(schedule string, after time.Time) (time.Time, error) {
	if strings.Contains(schedule, "TZ=") {
		return time.Time{}, errors.New("schedules are in UTC")
	}
	parsed, err := cron.ParseStandard(schedule)
	if err != nil {
		return time.Time{}, err
	}
	next := parsed.Next(after.UTC())
	if next.IsZero() {
		return next, errors.New("it is never due")
	}
	return next, nil
}
