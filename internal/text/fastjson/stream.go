package fastjson

import (
	"errors"
	"io"

	jsoniter "github.com/json-iterator/go"
)

// Stream decodes JSON as it arrives.
type Stream struct {
	it     *jsoniter.Iterator
	source *errorRecorder
}

// NewStream returns a Stream that reads from r.
func NewStream(r io.Reader) *Stream {
	source := &errorRecorder{reader: r}
	return &Stream{it: jsoniter.Parse(jsoniter.ConfigDefault, source, 64<<10), source: source}
}

// More reports whether there is anything left but a clean end of the input.
func (s *Stream) More() bool {
	return s.it.WhatIsNext() != jsoniter.InvalidValue || !errors.Is(s.source.err, io.EOF)
}

// Value decodes the next value.
func (s *Stream) Value() any { return readValue(s.it) }

// Object decodes the next value, and returns nil unless it is a whole object.
func (s *Stream) Object() map[string]any { return readObject(s.it) }

// Fields calls read for each field of the next object. read must consume the value, or return false to stop.
// Fields reports whether it reached the end of the object.
func (s *Stream) Fields(read func(name string) bool) bool {
	field := func(it *jsoniter.Iterator, name string) bool { return read(name) && it.Error == nil }
	return s.it.WhatIsNext() == jsoniter.ObjectValue && s.it.ReadMapCB(field) && s.it.Error == nil
}

// Items is Fields for an array, or for null.
func (s *Stream) Items(read func() bool) bool {
	return s.it.ReadArrayCB(func(*jsoniter.Iterator) bool { return read() })
}

// ReadError says why decoding stopped early: the reader's error, or nil if the JSON itself was malformed.
func (s *Stream) ReadError() error {
	if errors.Is(s.source.err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return s.source.err
}

// errorRecorder keeps a reader's error, and reports it only once the bytes that came with it are used up.
type errorRecorder struct {
	reader io.Reader
	err    error
}

func (r *errorRecorder) Read(p []byte) (int, error) {
	n, err := r.reader.Read(p)
	if n > 0 {
		return n, nil
	}
	r.err = err
	return 0, err
}
