// Package history stores the revisions of an ApplySet in Secrets, beside its parent.
//
// No apply depends on it: callers report its errors as warnings. A revision's first Secret has its summary in an
// annotation, and is created after its other parts, so a revision is either whole or not there.
package history

import (
	"slices"
	"time"
)

// DefaultLimit is how many revisions a set keeps.
const DefaultLimit = 10

// Status is how a run ended.
type Status string

// The statuses.
const (
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	// Unfinished is a run that is still going, or was killed.
	Unfinished Status = "unfinished"
	// Unreadable is a revision whose summary is damaged, or in a newer format.
	Unreadable Status = "unreadable"
)

// Source says where a revision's objects came from. It must contain no secret.
type Source struct {
	// Chart reads like "podinfo 6.9.2".
	Chart  string `json:"chart,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Uncommitted says that the input differed from Commit.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// Addon is the Addon that was delivered, as NAMESPACE/NAME or NAME.
	Addon string `json:"addon,omitempty"`
	// AddonRevision is the revision in that Addon's status, and Operator says that the operator has delivered it.
	AddonRevision string `json:"addonRevision,omitempty"`
	Operator      bool   `json:"operator,omitempty"`
}

// Revision is the summary of one run. Its JSON is both stored and printed.
type Revision struct {
	Number int       `json:"revision"`
	Time   time.Time `json:"time,omitzero"`
	// User is who the API server took the caller for.
	User   string `json:"user,omitempty"`
	Status Status `json:"status"`
	Source
	// RollbackTo is the revision that this one brought back.
	RollbackTo int `json:"rollbackTo,omitempty"`
	Objects    int `json:"objects"`

	// Limit and Digest are those of the Run.
	Limit  int    `json:"-"`
	Digest string `json:"-"`
	// Err says why the revision is Unreadable.
	Err error `json:"-"`

	parts parts
}

// Revisions are in the order of their numbers, the oldest first.
type Revisions []Revision

// Last returns the newest revision, or nil.
func (rs Revisions) Last() *Revision {
	if len(rs) == 0 {
		return nil
	}
	return &rs[len(rs)-1]
}

// Find returns the revision with a number, or nil.
func (rs Revisions) Find(number int) *Revision {
	return rs.newest(func(r Revision) bool { return r.Number == number })
}

// LastGood returns the newest revision that succeeded, or nil.
func (rs Revisions) LastGood() *Revision {
	return rs.newest(func(r Revision) bool { return r.Status == Succeeded })
}

// Previous returns what a rollback goes to by default, or nil: the newest revision before the last that succeeded.
// After a rollback that did not succeed, it is that rollback, so that asking again finishes it.
func (rs Revisions) Previous() *Revision {
	last := rs.Last()
	if last == nil || (last.RollbackTo != 0 && last.Status != Succeeded) {
		return last
	}
	return rs[:len(rs)-1].LastGood()
}

func (rs Revisions) newest(matches func(Revision) bool) *Revision {
	for i, r := range slices.Backward(rs) {
		if matches(r) {
			return &rs[i]
		}
	}
	return nil
}

// expired returns the revisions beyond a limit. The newest always stays, and so does the last good one.
func (rs Revisions) expired(limit int) (expired Revisions) {
	stays := map[int]bool{}
	if good := rs.LastGood(); good != nil {
		stays[good.Number] = true
	}
	for i, r := range slices.Backward(rs) {
		if i == len(rs)-1 || len(stays) < limit {
			stays[r.Number] = true
		}
		if !stays[r.Number] {
			expired = append(expired, r)
		}
	}
	return expired
}
