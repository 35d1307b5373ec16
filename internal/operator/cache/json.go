package cache

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/text/fastjson"
)

// newDynamicClient returns a client that reads each object in one pass. client-go's own decoder takes four,
// which in a burst of copies is a quarter of the operator's work.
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

// onePassDecoder leaves to the standard decoder all that is not one valid object: lists, statuses and errors.
type onePassDecoder struct{ standard runtime.Decoder }

func (d onePassDecoder) Decode(
	data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	target, isObject := into.(*unstructured.Unstructured)
	if into == nil {
		target, isObject = &unstructured.Unstructured{}, true
	}
	var read unstructured.Unstructured
	if isObject {
		read.Object, _ = fastjson.Object(data) // nil has no kind
	}
	kind := read.GroupVersionKind()
	if kind.Kind == "" || kind.Version == "" || kind.Kind == "Status" {
		return d.standard.Decode(data, defaults, into)
	}
	target.Object = read.Object
	return target, &kind, nil
}
