package cache

import (
	jsoniter "github.com/json-iterator/go"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// newDynamicClient returns a client that reads each object in one pass. client-go's own decoder takes four,
// which in a burst of copies is a quarter of the operator's work. Package kube's reader is not part of its public API.
func newDynamicClient(cfg *rest.Config) (dynamic.Interface, error) {
	cfg = dynamic.ConfigFor(cfg)
	cfg.NegotiatedSerializer = onePassSerializer{cfg.NegotiatedSerializer}
	client, err := rest.UnversionedRESTClientFor(cfg)
	if err != nil {
		return nil, err
	}
	return dynamic.New(client), nil
}

type onePassSerializer struct{ runtime.NegotiatedSerializer }

func (s onePassSerializer) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return onePassDecoder{s.NegotiatedSerializer.DecoderToVersion(decoder, version)}
}

// onePassDecoder leaves to the standard decoder all that is not one sound object: lists, statuses and errors.
type onePassDecoder struct{ standard runtime.Decoder }

var exactNumbers = jsoniter.Config{UseNumber: true}.Froze()

func (d onePassDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	target, isObject := into.(*unstructured.Unstructured)
	if into == nil {
		target, isObject = &unstructured.Unstructured{}, true
	}
	var read unstructured.Unstructured
	if !isObject || exactNumbers.Unmarshal(data, &read.Object) != nil || json.ConvertMapNumbers(read.Object, 0) != nil {
		return d.standard.Decode(data, defaults, into)
	}
	kind := read.GroupVersionKind()
	if kind.Kind == "" || kind.Version == "" || kind.Kind == "Status" {
		return d.standard.Decode(data, defaults, into)
	}
	target.Object = read.Object
	return target, &kind, nil
}
