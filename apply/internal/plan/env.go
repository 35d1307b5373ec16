// Package plan is the data that the stages of a run share: its options, its items with their order, and the change
// that is decided for each.
package plan

import (
	"github.com/pando-k8s/pando/apply/internal/fetch"
	"github.com/pando-k8s/pando/apply/internal/openapi"
	"github.com/pando-k8s/pando/apply/internal/wait"
	"github.com/pando-k8s/pando/kube"
)

// Mode says which requests a run may send.
type Mode int

// The modes.
const (
	ModeWrite  Mode = iota
	ModeDryRun      // reads and dry runs
	ModeRead        // reads only
)

// Env is the configuration and the clients of one run. It does not change during the run.
type Env struct {
	Opts    Options
	Mode    Mode
	Client  *kube.Client
	Reader  fetch.Reader
	Schemas *openapi.Store
	Waiter  *wait.Waiter
	Report  *Reporter
}

// NewEnv returns the environment of a new run.
func NewEnv(client *kube.Client, opts Options, mode Mode) *Env {
	schemas, report := openapi.NewStore(client), &Reporter{onProgress: opts.OnProgress}
	waiting := wait.Options{Timeout: opts.Timeout, WaitForJobs: opts.WaitForJobs, OnProgress: report.waiting}
	return &Env{
		Opts: opts, Mode: mode, Client: client, Reader: fetch.NewReader(client), Schemas: schemas,
		Waiter: wait.New(client, schemas, waiting), Report: report,
	}
}
