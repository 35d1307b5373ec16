package manifest

import (
	"errors"
	"fmt"
)

const (
	maxInputBytes = 256 << 20
	maxObjects    = 100_000
	maxDepth      = 200
	// maxObjectBytes is the largest request that an API server reads.
	maxObjectBytes = 3 << 20

	// What aliases expand to counts as input. maxAliasBytes limits it for one document, and each node counts as
	// nodeBytes plus its text.
	maxAliasBytes = 32 << 20
	nodeBytes     = 64
)

var (
	errTooLarge = fmt.Errorf("the input is larger than the limit of %d MiB; split it", maxInputBytes>>20)
	errTooMany  = errors.New("the input has more than the limit of 100,000 objects; split it")
	errTooDeep  = fmt.Errorf("nesting is deeper than the limit of %d levels", maxDepth)
	errAliases  = fmt.Errorf("aliases expand past the limit of %d MiB for a document, or %d MiB in all",
		maxAliasBytes>>20, maxInputBytes>>20)

	errObjectTooLarge = fmt.Errorf("the object is larger than %d MiB, which no API server accepts; split it",
		maxObjectBytes>>20)
)
