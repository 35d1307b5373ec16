package ansible

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// Ansible reads YAML 1.1: yes is true, 010 is 8, 1:30 is 90, and 1e3 is text.
var (
	yamlInt    = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|[1-9][0-9_]*|0x[0-9a-fA-F_]+)$`)
	yamlFloat  = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
	yamlBase60 = regexp.MustCompile(`^[-+]?([1-9][0-9_]*(:[0-5]?[0-9])+|[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)$`)
	jsonFloat  = regexp.MustCompile(`^-?[0-9]+[.eE]`)
)

// maxDigits keeps the conversion of numbers, which is quadratic, quick.
const maxDigits = 400

func plainScalar(text string) Value {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Value{}
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return Truth(true)
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return Truth(false)
	}
	switch {
	case yamlInt.MatchString(text):
		return parseInt(text)
	case yamlFloat.MatchString(text):
		return parseFloat(text)
	case yamlBase60.MatchString(text):
		return parseBase60(text)
	}
	return Text(text)
}

func parseInt(text string) Value {
	if len(text) <= maxDigits {
		if n, ok := new(big.Int).SetString(strings.ReplaceAll(text, "_", ""), 0); ok {
			return Value{Kind: Number, Text: n.String()}
		}
	}
	return Text(text)
}

func parseFloat(text string) Value {
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil {
		return Text(text)
	}
	return float(f)
}

func parseBase60(text string) Value {
	var sum float64
	for digit := range strings.SplitSeq(strings.TrimLeft(strings.ReplaceAll(text, "_", ""), "+-"), ":") {
		n, _ := strconv.ParseFloat(digit, 64) // the pattern has matched
		sum = sum*60 + n
	}
	if text[0] == '-' {
		sum = -sum
	}
	value := float(sum)
	if !strings.Contains(text, ".") {
		value.Text = strings.TrimSuffix(value.Text, ".0")
	}
	return value
}
