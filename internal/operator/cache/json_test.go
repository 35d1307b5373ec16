package cache

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func TestOnePassDecoderAgreesWithTheStandardOne(t *testing.T) {
	standard := dynamic.ConfigFor(&rest.Config{}).NegotiatedSerializer.SupportedMediaTypes()[0].Serializer
	answers := map[string]string{
		"numbers": `{"apiVersion":"a/v1","kind":"K",` +
			`"spec":{"big":9007199254740993,"half":0.5,"huge":1e30,"list":[-1,2.0,{"n":0}]}}`,
		"text": `{"apiVersion":"v1","kind":"ConfigMap",` +
			`"data":{"k:{\"a\":1}":"\u003c\ud83d\ude00\u0000é\n","Case":"a","case":"b"}}`,
		"empty":       `{"apiVersion":"a/v1","kind":"K","spec":{"null":null,"list":[],"map":{}}}`,
		"status":      `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}`,
		"no kind":     `{"apiVersion":"v1"}`,
		"cut short":   `{"apiVersion":"v1","kind":"Secret","data":{`,
		"proxy's 502": `<html>Bad Gateway</html>`,
	}
	targets := map[string]func() runtime.Object{
		"event":  func() runtime.Object { return nil },
		"answer": func() runtime.Object { return &unstructured.Unstructured{} },
	}
	for name, answer := range answers {
		for use, target := range targets {
			t.Run(name+" as "+use, func(t *testing.T) {
				want, _, wantErr := standard.Decode([]byte(answer), nil, target())
				got, _, err := onePassDecoder{standard}.Decode([]byte(answer), nil, target())
				if diff := cmp.Diff(want, got); diff != "" || (err == nil) != (wantErr == nil) {
					t.Errorf("error %v, want %v; object (-want +got):\n%s", err, wantErr, diff)
				}
			})
		}
	}
}
