package v1alpha1

import (
	"encoding/json"
	"errors"
	"strconv"
)

// SysctlValue is text, or a whole number of up to 64 bits.
//
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
type SysctlValue struct {
	text string `json:"-"`
}

// NewSysctlValue returns the value with that text.
func NewSysctlValue(text string) SysctlValue { return SysctlValue{text} }

// String returns the value as the kernel is given it.
func (v SysctlValue) String() string { return v.text }

// MarshalJSON writes a number if every reader of JSON gets the same text back from it.
func (v SysctlValue) MarshalJSON() ([]byte, error) {
	if n, err := strconv.ParseInt(v.text, 10, 53); err == nil && strconv.FormatInt(n, 10) == v.text {
		return []byte(v.text), nil
	}
	return json.Marshal(v.text)
}

// UnmarshalJSON reads a string or a whole number.
func (v *SysctlValue) UnmarshalJSON(data []byte) error {
	if _, err := strconv.ParseInt(string(data), 10, 64); err == nil {
		v.text = string(data)
	} else if json.Unmarshal(data, &v.text) != nil {
		return errors.New("it must be text or a whole number below 2^63; quote it")
	}
	return nil
}
