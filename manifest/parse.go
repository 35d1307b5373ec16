package manifest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Parse returns the objects in data, which is YAML or JSON. name stands for it in positions.
// As with Read, the error joins every mistake, and the valid objects are returned along with it.
func Parse(name string, data []byte) ([]Object, error) {
	var b batch
	b.add(name, data)
	return b.parse(context.Background())
}

// batch gathers the input of one run, so that the limits apply to the whole of it.
type batch struct {
	renderCharts   chartRenderer
	stdin          io.Reader // nil once it has been read
	recursive      bool
	decrypt        func(context.Context, []byte) ([]byte, error)
	kustomizeFiles filesys.FileSystem

	blankFiles, skippedFolders []string

	entries []entry
	bytes   int64
	// overLimit is the only error to report once the input is known to be too much.
	overLimit error
}

// entry is a document with its objects and errors. An unreadable source or a kustomization has no document.
type entry struct {
	document *document
	objects  []Object
	errs     []error
}

func (b *batch) fail(file string, err error) {
	if _, ok := errors.AsType[*Error](err); !ok {
		err = &Error{Position: Position{File: file}, Err: err}
	}
	b.entries = append(b.entries, entry{errs: []error{err}})
}

// fits reports whether size more bytes are within the limit, and refuses the batch if not.
func (b *batch) fits(name string, size int64) bool {
	if b.overLimit == nil && size > maxInputBytes-b.bytes {
		b.overLimit = &Error{Position: Position{File: name}, Err: errTooLarge}
	}
	return b.overLimit == nil
}

func (b *batch) add(name string, data []byte) {
	if !b.fits(name, int64(len(data))) {
		return
	}
	b.bytes += int64(len(data))
	text, err := plainText(name, data)
	if err != nil {
		b.fail(name, err)
		return
	}
	for d := range documents(name, text) {
		if len(b.entries) >= maxObjects {
			b.overLimit = &Error{Position: d.start, Err: errTooMany}
			return
		}
		b.entries = append(b.entries, entry{document: d})
	}
}

// parse reads the documents on all cores, and returns objects and errors in the order of the input.
func (b *batch) parse(ctx context.Context) ([]Object, error) {
	if b.overLimit != nil {
		return nil, errors.Join(b.overLimit)
	}
	var (
		next, aliasBytes atomic.Int64
		workers          sync.WaitGroup
	)
	for range min(runtime.GOMAXPROCS(0), len(b.entries)) {
		workers.Go(func() {
			shared := interner{}
			// Aliases that pass the limit have reported it, so the rest may stay unread.
			for ctx.Err() == nil && aliasBytes.Load() <= maxInputBytes {
				i := int(next.Add(1)) - 1
				if i >= len(b.entries) {
					return
				}
				if e := &b.entries[i]; e.document != nil {
					e.objects, e.errs = e.document.objects(&aliasBytes, shared)
				}
			}
		})
	}
	workers.Wait()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	objects := make([]Object, 0, len(b.entries))
	var errs []error
	for _, e := range b.entries {
		objects, errs = append(objects, e.objects...), append(errs, e.errs...)
	}
	if len(objects) > maxObjects {
		return nil, errors.Join(&Error{Position: objects[maxObjects].Position, Err: errTooMany})
	}
	return objects, joinErrors(errs)
}

func (d *document) objects(aliasBytes *atomic.Int64, shared interner) ([]Object, []error) {
	defer d.tree.Store(nil)
	value, errs := d.read(aliasBytes, shared)
	if value == nil {
		return nil, errs
	}
	content, ok := value.(map[string]any)
	if !ok {
		return nil, append(errs, notAnObject(d.locate(nil), value))
	}
	object := Object{Unstructured: &unstructured.Unstructured{Object: content}, Position: d.locate(nil), source: d}
	objects, moreErrs := object.unwrap()
	return objects, byLine(append(errs, moreErrs...))
}

// byLine sorts the errors of one file.
func byLine(errs []error) []error {
	type sortable struct {
		line    int
		message string
		err     error
	}
	all := make([]sortable, len(errs))
	for i, err := range errs {
		placed, _ := errors.AsType[*Error](err)
		all[i] = sortable{placed.Position.Line, placed.Err.Error(), err}
	}
	slices.SortFunc(all, func(a, b sortable) int {
		return cmp.Or(a.line-b.line, strings.Compare(a.message, b.message))
	})
	for i := range all {
		errs[i] = all[i].err
	}
	return errs
}
