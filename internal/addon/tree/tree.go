// Package tree keeps the files of a Git commit or an archive in memory, where no name can lead outside them.
package tree

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Tree is a folder of files. It does not change once it is built.
type Tree struct {
	// Files has each file by its clean, relative path. A symbolic link has become a copy.
	Files map[string][]byte
	// Unusable says why a path has no content: it is a submodule, or a link that leads outside.
	Unusable map[string]string
}

// clean returns name as a key of Files, or "" for the top. As in a file system, /.. is the top.
func clean(name string) string { return path.Clean("/" + filepath.ToSlash(name))[1:] }

// File returns the content of a file.
func (t *Tree) File(name string) ([]byte, bool) {
	data, ok := t.Files[clean(name)]
	return data, ok
}

// IsDir reports whether there are files below name.
func (t *Tree) IsDir(name string) bool {
	prefix := prefixOf(name)
	for file := range t.Files {
		if strings.HasPrefix(file, prefix) {
			return true
		}
	}
	return false
}

// Below lists the files below dir in order, relative to it.
func (t *Tree) Below(dir string) (names []string) {
	prefix := prefixOf(dir)
	for file := range t.Files {
		if name, ok := strings.CutPrefix(file, prefix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Check fails if name, or something that is not hidden below it, is unusable.
func (t *Tree) Check(name string) error {
	for _, unusable := range slices.Sorted(maps.Keys(t.Unusable)) {
		rest, isBelow := strings.CutPrefix(unusable, prefixOf(name))
		if (isBelow && !IsHidden(rest)) || strings.HasPrefix(prefixOf(name), unusable+"/") {
			return fmt.Errorf("%s is %s", unusable, t.Unusable[unusable])
		}
	}
	return nil
}

// IsHidden reports whether any part of a relative path starts with a dot.
func IsHidden(name string) bool { return strings.Contains("/"+name, "/.") }

func prefixOf(dir string) string { return strings.TrimPrefix(clean(dir)+"/", "/") }
