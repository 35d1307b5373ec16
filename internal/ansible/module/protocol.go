// Package module runs the tasks of the Ansible collection pando.k8s. Its parameters, return values and the first words
// of its messages are those of kubernetes.core, since playbooks depend on them. docs/ansible.md lists the differences.
package module

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// protocol is the version of request and response. A collection and a program of different releases may meet, so a
// later version must still answer this one.
const protocol = 1

// request is one task, as the collection's action plugin writes it.
type request struct {
	Module    string                     `json:"module"`
	Args      map[string]json.RawMessage `json:"args"`
	CheckMode bool                       `json:"checkMode"`
	Diff      bool                       `json:"diff"`
	// Environment is the task's own. Ansible would put it on a command line.
	Environment map[string]string `json:"environment"`
	// Files are the rendered templates, or the src that the controller has read.
	Files []file `json:"files"`
	// Omit is the text that a template has in place of {{ omit }}.
	Omit string `json:"omit"`
}

type file struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// response goes on a line of its own, which the collection knows by its first field.
type response struct {
	Protocol int     `json:"protocol"`
	Result   *result `json:"result"`
}

// Serve runs the task that in holds, and writes its result to out. A task that fails is a result, and no error.
// It sets the task's environment variables in this process. cacheDir is where discovery is kept.
func Serve(ctx context.Context, in io.Reader, out io.Writer, cacheDir string) error {
	t := &task{cacheDir: cacheDir}
	var r *result
	err := t.read(in)
	if err == nil {
		r, err = t.run(ctx)
	}
	if err != nil {
		r = t.describe(err)
		r.Failed = true
	}
	r.Warnings = t.allWarnings()
	data, err := json.Marshal(response{Protocol: protocol, Result: r})
	if err == nil {
		_, err = fmt.Fprintf(out, "\n%s\n", data)
	}
	return err
}

func (r *request) read(in io.Reader) error {
	data, err := io.ReadAll(in)
	if err != nil {
		return fmt.Errorf("read the task: %w", err)
	}
	var header struct {
		Protocol int `json:"protocol"`
	}
	// The parser's errors may quote the request, which holds credentials.
	malformed := errors.New("standard input holds no task of the collection pando.k8s")
	switch {
	case json.Unmarshal(data, &header) != nil || header.Protocol < 1:
		return malformed
	case header.Protocol > protocol:
		return fmt.Errorf("the collection pando.k8s uses protocol %d, but the pando on the task's host knows only %d; "+
			"upgrade that pando, or install its collection with 'pando ansible install'", header.Protocol, protocol)
	case json.Unmarshal(data, r) != nil:
		return malformed
	}
	for name, value := range r.Environment {
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("set the environment variable %q: %w", name, err)
		}
	}
	return nil
}
