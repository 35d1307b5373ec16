package release

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/internal/addon/chart"
)

// A number from --set is an integer, and one from a values file is a float. From a million on, a template prints
// them differently: 2000000 and 2e+06. Helm stores both alike, so a take-over has to find out which each was.
const minExponentForm = 1e6

// restoreIntegers makes the large whole numbers integers, unless Helm's manifest shows that they were floats.
func restoreIntegers(values chart.Values, manifest string) {
	mapLeaves(map[string]any(values), func(leaf any) any {
		n, isFloat := leaf.(float64)
		isLarge := math.Abs(n) >= minExponentForm && math.Abs(n) < math.MaxInt64
		if isFloat && isLarge && n == math.Trunc(n) && !strings.Contains(manifest, fmt.Sprint(n)) {
			return int64(n)
		}
		return leaf
	})
}

// storedValues are values whose JSON tells a large integer from a float.
type storedValues chart.Values

func (v storedValues) MarshalJSON() ([]byte, error) {
	copied := runtime.DeepCopyJSON(v)
	return json.Marshal(mapLeaves(copied, func(leaf any) any {
		if n, isFloat := leaf.(float64); isFloat {
			return json.Number(fmt.Sprint(n))
		}
		return leaf
	}))
}

func (v *storedValues) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode((*map[string]any)(v))
	mapLeaves(map[string]any(*v), func(leaf any) any {
		number, isNumber := leaf.(json.Number)
		if !isNumber {
			return leaf
		}
		if n, err := strconv.ParseInt(string(number), 10, 64); err == nil && math.Abs(float64(n)) >= minExponentForm {
			return n
		}
		n, _ := number.Float64() // The decoder has checked its syntax.
		return n
	})
	return err
}

// mapLeaves replaces, in place, all that is neither a map nor a list.
func mapLeaves(node any, replace func(any) any) any {
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			node[key] = mapLeaves(child, replace)
		}
	case []any:
		for i, child := range node {
			node[i] = mapLeaves(child, replace)
		}
	default:
		return replace(node)
	}
	return node
}
