package fastjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

func jsonSamples() []string {
	return []string{
		`{}`, `{"":[],"a":{},"n":null,"t":true,"f":false}`, ` { "a" : [ 1 , 2 ] } `,
		`{"n":[0,-0,1.0,1e3,-2.5E-3,9223372036854775807,9223372036854775808,-9223372036854775808]}`,
		`{"\u00e9\n":"\ud83d\ude00 \"\\\/\b\f\r\t é"}`, `{"a":1}{`, `{"a":tru}`, `{"a":1e999}`, `{"a":"`, `[1]`,
	}
}

// checkDecode compares the decoder with apimachinery's, on whole input and on input that trickles in.
// It reports whether data was an object to compare on; anything else only must not panic.
func checkDecode(t *testing.T, data []byte) bool {
	got, ok := Object(data)
	streamed := NewStream(iotest.OneByteReader(bytes.NewReader(data))).Object()
	var want map[string]any
	if !utf8.Valid(data) || utiljson.Unmarshal(data, &want) != nil || want == nil {
		return false
	}
	// No server sends lone surrogates, which decoders replace in different ways.
	if canonical, _ := json.Marshal(want); bytes.Contains(canonical, []byte("\ufffd")) {
		return false
	}
	if !ok || !reflect.DeepEqual(want, got) || !reflect.DeepEqual(want, streamed) {
		t.Fatalf("%q gives %#v (%v), streamed %#v; want %#v", data, got, ok, streamed, want)
	}
	whole := bytes.TrimSpace(data)
	for cut := range min(len(whole), 200) {
		if _, ok := Object(whole[:cut]); ok {
			t.Fatalf("%q passed for a whole object", whole[:cut])
		}
	}
	return true
}

func TestDecodeAgreesWithApimachinery(t *testing.T) {
	random, samples, compared := rand.New(rand.NewPCG(1, 2)), jsonSamples(), 0
	for range 3000 {
		data, donor := []byte(samples[random.IntN(len(samples))]), samples[random.IntN(len(samples))]
		at, from := random.IntN(len(data)), random.IntN(len(donor))
		data = slices.Replace(data, at, at+random.IntN(2), []byte(donor[from:min(len(donor), from+random.IntN(4))])...)
		if checkDecode(t, data) {
			compared++
		}
	}
	if compared < 300 {
		t.Fatalf("only %d inputs were valid", compared)
	}
}

func FuzzDecode(f *testing.F) {
	for _, sample := range jsonSamples() {
		f.Add([]byte(sample))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkDecode(t, data) })
}

func TestStreamTellsTruncatedFromMalformed(t *testing.T) {
	for text, want := range map[string]error{`{"a":[{},{`: io.ErrUnexpectedEOF, `{"a":[{},x]}`: nil} {
		s := NewStream(strings.NewReader(text))
		complete := s.Fields(func(string) bool { return s.Items(func() bool { return s.Object() != nil }) })
		if complete || !errors.Is(s.ReadError(), want) {
			t.Errorf("%s: complete is %v, and the error %v", text, complete, s.ReadError())
		}
	}
}
