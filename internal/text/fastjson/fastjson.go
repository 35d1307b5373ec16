// Package fastjson decodes JSON into the values that an unstructured object holds. It takes one pass, and is several
// times faster than encoding/json with its second pass for whole numbers. No other package imports jsoniter.
package fastjson

import (
	"errors"
	"io"
	"strconv"

	jsoniter "github.com/json-iterator/go"
)

// Object decodes data, and reports whether it was exactly one JSON object.
// It returns no error, because the parser's errors quote the input, which may be a Secret.
func Object(data []byte) (map[string]any, bool) {
	it := jsoniter.ParseBytes(jsoniter.ConfigDefault, data)
	object := readObject(it)
	if object == nil || it.WhatIsNext() != jsoniter.InvalidValue || !errors.Is(it.Error, io.EOF) {
		return nil, false
	}
	return object, true
}

func readObject(it *jsoniter.Iterator) map[string]any {
	object, _ := readValue(it).(map[string]any)
	if it.Error != nil {
		return nil
	}
	return object
}

func readValue(it *jsoniter.Iterator) any {
	switch it.WhatIsNext() {
	case jsoniter.StringValue:
		return it.ReadString()
	case jsoniter.ObjectValue:
		object := map[string]any{}
		it.ReadMapCB(func(it *jsoniter.Iterator, key string) bool {
			object[key] = readValue(it)
			return it.Error == nil
		})
		return object
	case jsoniter.ArrayValue:
		array := []any{}
		it.ReadArrayCB(func(it *jsoniter.Iterator) bool {
			array = append(array, readValue(it))
			return it.Error == nil
		})
		return array
	case jsoniter.NumberValue:
		text := string(it.ReadNumber())
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
			return whole
		}
		if fraction, err := strconv.ParseFloat(text, 64); err == nil {
			return fraction
		}
	case jsoniter.BoolValue:
		return it.ReadBool()
	case jsoniter.NilValue:
		it.ReadNil()
		return nil
	case jsoniter.InvalidValue:
	}
	it.ReportError("read", "not a JSON value")
	return nil
}
