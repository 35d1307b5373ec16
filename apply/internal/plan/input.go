package plan

import "github.com/pando-k8s/pando/apply/internal/meta"

// Input is the objects that a run was given.
type Input struct {
	Items   []*Item
	byKey   map[meta.Key]*Item
	omitted []omission
}

// omission is an object of the input that a run leaves out.
type omission struct {
	// before is how many items precede it.
	before int
	change Change
}

// NewInput returns an empty input.
func NewInput() *Input { return &Input{byKey: map[meta.Key]*Item{}} }

// Add appends an item whose key is new.
func (in *Input) Add(it *Item) {
	in.byKey[it.Key] = it
	in.Items = append(in.Items, it)
}

// Omit records an object that the run leaves out.
func (in *Input) Omit(change Change) {
	in.omitted = append(in.omitted, omission{len(in.Items), change})
}

// Find returns the item with a key, or nil.
func (in *Input) Find(k meta.Key) *Item { return in.byKey[k] }

// Link orders the items, once all are added.
func (in *Input) Link() { Link(in.Items, in.byKey) }

// Changes returns the outcome for each object, omitted ones included, in the order of the input.
func (in *Input) Changes() []*Change {
	changes := ChangesOf(in.Items)
	if len(in.omitted) == 0 {
		return changes
	}
	var all []*Change
	next := 0
	for _, omitted := range in.omitted {
		all = append(append(all, changes[next:omitted.before]...), &omitted.change)
		next = omitted.before
	}
	return append(all, changes[next:]...)
}
