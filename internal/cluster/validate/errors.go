package validate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/internal/redact"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
)

// Path leads to a field of a Cluster, through keys and list indexes.
type Path []string

// To returns the path of a field below p.
func (p Path) To(keys ...string) Path { return slices.Concat(p, keys) }

// Index returns the path of an item of the list at p.
func (p Path) Index(i int) Path { return p.To(strconv.Itoa(i)) }

func (p Path) String() string { return fieldpath.Join(p...) }

// Error is one invalid field of a Cluster.
type Error struct {
	Path    Path
	Message string
}

// Errors collects all the invalid fields of a Cluster.
type Errors []Error

// Add records an error. It hides a login in any value, since people put one before a host's name.
func (e *Errors) Add(at Path, format string, args ...any) {
	args = slices.Clone(args)
	for i, arg := range args {
		if value, isText := arg.(string); isText {
			args[i] = redact.Login(value)
		}
	}
	*e = append(*e, Error{at, fmt.Sprintf(format, args...)})
}

func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i, err := range e {
		lines[i] = err.Path.String() + ": " + err.Message
	}
	return strings.Join(lines, "\n")
}
