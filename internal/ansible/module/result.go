package module

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// object is a Kubernetes object of any kind, or a part of one, as decoded JSON.
type object = map[string]any

// result holds the return values of a task, or of one of its objects.
type result struct {
	Changed  bool     `json:"changed"`
	Failed   bool     `json:"failed,omitempty"`
	Msg      string   `json:"msg,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Method   string   `json:"method,omitempty"`
	Duration *int     `json:"duration,omitempty"`
	// Result is an object, the answers to several deletions, or a resultList.
	Result any `json:"result,omitzero"`
	// Diff is a diff, or a list of them.
	Diff any `json:"diff,omitzero"`
	// Error is the result or the objectError of a failure that the task went on after. For k8s_json_patch it is Status.
	Error  any `json:"error,omitzero"`
	Status int `json:"status,omitempty"`

	// These are for k8s_info.
	Resources []object `json:"resources,omitzero"`
	APIFound  *bool    `json:"api_found,omitempty"`

	// These are for k8s_scale.
	Warning string       `json:"warning,omitempty"`
	Results []*result    `json:"results,omitempty"`
	Errors  []scaleError `json:"errors,omitempty"`
}

type scaleError struct {
	Failed bool   `json:"failed"`
	Error  string `json:"error"`
}

// objectError is a failure that has no other return values.
type objectError struct {
	Msg    string `json:"msg"`
	Reason string `json:"reason,omitempty"`
}

type resultList struct {
	Results []*result `json:"results"`
}

// failure is an error that comes with return values.
type failure struct {
	error
	partial *result
}

func (f failure) Unwrap() error { return f.error }

// tolerate returns the result of a definition that has failed in a task that continues on errors.
func (t *task) tolerate(err error) *result {
	described := t.describe(err)
	if described.Result == nil {
		return &result{Result: object{}, Error: objectError{Msg: described.Msg, Reason: described.Reason}}
	}
	return &result{Result: object{}, Error: described}
}

// describe turns an error into return values, which hold no credential and no value of a Secret.
func (t *task) describe(err error) *result {
	r := &result{}
	if f, ok := errors.AsType[failure](err); ok {
		r = f.partial
		if shown, ok := r.Result.(object); ok && isSecret(shown) {
			r.Result = hideSecret(shown, "", shown) // Ansible prints all of a failure.
		}
	}
	r.Msg = t.hide(err.Error())
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		r.Reason = http.StatusText(int(status.ErrStatus.Code))
		// Playbooks look for both in the message.
		r.Msg += " (" + strings.TrimSpace(fmt.Sprint(status.ErrStatus.Code, " ", status.ErrStatus.Reason)) + ")"
		if t.Module == jsonPatchModule {
			r.Status, r.Error = int(status.ErrStatus.Code), status.ErrStatus.Code
		}
	}
	return r
}
