// Package fieldpath writes the path of a field as every message shows it: hosts[0].labels["example.com/rack"].
package fieldpath

import (
	"cmp"
	"regexp"
	"strconv"
)

var plainName = regexp.MustCompile(`^[\w-]+$`)

// Child returns the path of a field or map key below parent, which is "" at the top of a document.
func Child(parent, name string) string {
	switch {
	case !plainName.MatchString(name):
		return parent + "[" + strconv.Quote(name) + "]"
	case parent == "":
		return name
	}
	return parent + "." + name
}

// Index returns the path of an item of the list at parent.
func Index(parent string, i int) string { return parent + "[" + strconv.Itoa(i) + "]" }

// Join returns the path made of steps, where a number after the first step is a list index.
func Join(steps ...string) (path string) {
	for _, step := range steps {
		if _, err := strconv.Atoi(step); err == nil && path != "" {
			path += "[" + step + "]"
		} else {
			path = Child(path, step)
		}
	}
	return path
}

// Error is a problem with one field. Problem completes a sentence that starts with the field's path.
type Error struct {
	Path    []string
	Problem string
}

func (e *Error) Error() string { return cmp.Or(Join(e.Path...), "the document") + " " + e.Problem }
