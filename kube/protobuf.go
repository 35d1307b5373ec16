package kube

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A CRD's schema may take megabytes, which a server is slow to encode as JSON. It has them ready as protobuf, for its
// own watches. So a caller that wants no spec gets CRDs that way, and they become JSON here, without the spec.

const (
	protobufType      = runtime.ContentTypeProtobuf
	protobufWatchType = protobufType + ";stream=watch"
	protobufMagic     = "k8s\x00"

	specField, itemsField protowire.Number = 2, 2
)

// omitSpec makes req ask for the cheapest answer that has all of r's objects but their spec.
func (req *request) omitSpec(r Resource) {
	if r.GroupVersionKind() == apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition") {
		req.accept, req.transcodes = protobufType+","+jsonType, true
	}
}

// transcode makes an answer in protobuf read like one in JSON.
func transcode(resp *http.Response) {
	body := resp.Body
	switch contentType := strings.ReplaceAll(resp.Header.Get("Content-Type"), " ", ""); contentType {
	case protobufWatchType:
		resp.Body = &transcodedBody{Closer: body, next: func() ([]byte, error) { return nextEvent(body) }}
	case protobufType:
		resp.Body = &transcodedBody{Closer: body, next: func() ([]byte, error) { return wholeAnswer(body) }}
	default:
		return
	}
	resp.Header.Set("Content-Type", jsonType)
	resp.ContentLength = -1
}

// transcodedBody reads what next returns, up to its first error.
type transcodedBody struct {
	io.Closer
	next    func() ([]byte, error)
	pending []byte
	err     error
}

func (b *transcodedBody) Read(p []byte) (int, error) {
	for len(b.pending) == 0 {
		if b.err != nil {
			return 0, b.err
		}
		b.pending, b.err = b.next()
	}
	n := copy(p, b.pending)
	b.pending = b.pending[n:]
	return n, nil
}

// wholeAnswer returns io.EOF beside the answer.
func wholeAnswer(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, maxResponseBytes))
	if err == nil {
		data, err = protobufToJSON(data)
	}
	if err != nil {
		return nil, err
	}
	return data, io.EOF
}

// nextEvent reads one frame of a watch: a length, and an event of that length.
func nextEvent(body io.Reader) ([]byte, error) {
	var length uint32
	if err := binary.Read(body, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	frame, err := io.ReadAll(io.LimitReader(body, min(int64(length), maxResponseBytes)))
	if err != nil {
		return nil, err
	}
	if len(frame) < int(length) {
		return nil, io.ErrUnexpectedEOF
	}
	var event metav1.WatchEvent
	if event.Unmarshal(frame) != nil {
		return nil, errMalformed
	}
	if event.Object.Raw, err = protobufToJSON(event.Object.Raw); err != nil {
		return nil, err
	}
	return json.Marshal(event)
}

// protobufToJSON takes a CRD, a list of them, or a Status.
func protobufToJSON(data []byte) ([]byte, error) {
	var envelope runtime.Unknown
	data, hasMagic := bytes.CutPrefix(data, []byte(protobufMagic))
	if !hasMagic || envelope.Unmarshal(data) != nil {
		return nil, errMalformed
	}
	var object interface{ Unmarshal([]byte) error }
	typeMeta := metav1.TypeMeta{APIVersion: envelope.APIVersion, Kind: envelope.Kind}
	switch envelope.Kind {
	case "CustomResourceDefinition":
		object, envelope.Raw = &apiextensionsv1.CustomResourceDefinition{TypeMeta: typeMeta}, withoutSpec(envelope.Raw)
	case "CustomResourceDefinitionList":
		object = &apiextensionsv1.CustomResourceDefinitionList{TypeMeta: typeMeta}
		envelope.Raw = replaceField(envelope.Raw, itemsField, withoutSpec)
	case "Status":
		object = &metav1.Status{TypeMeta: typeMeta}
	}
	if object == nil || object.Unmarshal(envelope.Raw) != nil {
		return nil, errMalformed
	}
	return json.Marshal(object)
}

// withoutSpec empties the spec of an encoded CRD, which would be most of the work of decoding it.
func withoutSpec(crd []byte) []byte {
	return replaceField(crd, specField, func([]byte) []byte { return nil })
}

// replaceField rewrites each value of a field that holds a message. What is malformed is left for the decoder to refuse.
func replaceField(message []byte, field protowire.Number, replace func([]byte) []byte) (out []byte) {
	for {
		number, wireType, length := protowire.ConsumeField(message)
		switch {
		case length < 0:
			return append(out, message...)
		case number == field && wireType == protowire.BytesType:
			_, _, tagLength := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagLength:])
			out = protowire.AppendBytes(append(out, message[:tagLength]...), replace(value))
		default:
			out = append(out, message[:length]...)
		}
		message = message[length:]
	}
}
