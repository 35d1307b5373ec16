package chart

import (
	"context"
	"encoding/json"
	"strconv"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pando-k8s/pando/internal/addon/worker"
)

// childRequest has the values as JSON, since package gob cannot encode a null among them.
type childRequest struct {
	Request Request
	Values  []byte
}

var templateTask = worker.Task[childRequest, Output, Query, []byte]{Name: "chart", Work: renderAsChild}

//nolint:gochecknoinits // A child process must start here, before the main function of any program or test.
func init() { templateTask.ServeIfChild() }

// RunInChild is the Engine that runs the templates in a child process, with limits on its time and memory.
func RunInChild(ctx context.Context, request Request, lookup Lookup) (Output, error) {
	values, err := json.Marshal(markFloats(map[string]any(request.Values)))
	if err != nil {
		return Output{}, err
	}
	request.Values = nil
	return templateTask.Run(ctx, childRequest{request, values}, func(ctx context.Context, q Query) ([]byte, error) {
		found, err := lookup(ctx, q)
		if err != nil {
			return nil, err
		}
		return json.Marshal(found)
	})
}

func renderAsChild(ctx context.Context, in childRequest, ask func(Query) ([]byte, error)) (Output, error) {
	var values map[string]any
	if err := utiljson.Unmarshal(in.Values, &values); err != nil {
		return Output{}, err
	}
	in.Request.Values = values
	return new(localEngine).run(ctx, in.Request, func(_ context.Context, q Query) (found map[string]any, _ error) {
		data, err := ask(q)
		if err == nil {
			err = utiljson.Unmarshal(data, &found)
		}
		return found, err
	})
}

// markFloats returns a copy in which no float64 is written like an integer, since templates can tell them apart.
func markFloats(value any) any {
	switch value := value.(type) {
	case float64:
		return json.Number(strconv.FormatFloat(value, 'e', 16, 64))
	case map[string]any:
		marked := make(map[string]any, len(value))
		for key, item := range value {
			marked[key] = markFloats(item)
		}
		return marked
	case []any:
		marked := make([]any, len(value))
		for i, item := range value {
			marked[i] = markFloats(item)
		}
		return marked
	}
	return value
}
