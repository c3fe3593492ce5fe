package kube

import (
	"cmp"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
)

// An entry is an object on its way in. First it is decoded, beside others on all cores; then it is
// recorded, in its turn.
type entry struct {
	object
	whole  document.Value
	origin intake.Origin
	stray  []*document.Error // the unknown fields of the object itself
	broken *document.Error   // why it is no object at all

	// These are for the kinds that berth reads.
	meta    metadata
	unknown []*document.Error // fields that are yet to be warned of
	err     *document.Error
	node    decodedNode
	pod     decodedPod
	out     *intake.Collector // nil until it is recorded
}

func (e *entry) isList() bool {
	return e.Kind == "List" || strings.HasSuffix(e.Kind, "List") && e.Items.Kind() == document.List
}

// decode does the work that needs no other object. Only Nodes and Pods are so many that they need more
// than their metadata done here.
func (d *decoder) decode(v document.Value, list *object, e *entry) {
	e.whole, e.origin.Place = v, v.Place()
	if e.stray, e.broken = v.Bind(&e.object); e.broken != nil {
		return
	}
	if e.Kind == "" { // the items of a PodList are Pods
		e.Kind, e.APIVersion = strings.TrimSuffix(list.Kind, "List"), list.APIVersion
	}
	if !isBuiltIn(e.APIVersion, e.Kind) {
		return
	}
	e.origin.Kind = cmp.Or(ownKinds[e.Kind], e.Kind)
	switch e.err = e.decode("metadata", e.Metadata, &e.meta); {
	case e.err != nil:
	case e.meta.Name == "" && e.meta.GenerateName == "":
		e.err = e.Metadata.Errorf("is missing; every object needs a name").In("metadata.name")
	case e.Kind == "Node":
		e.err = d.decodeNode(e)
	case e.Kind == "Pod":
		e.err = d.decodePod(e)
	}
}

// ownKinds are those that berth has too, as it writes them.
var ownKinds = map[string]string{"Namespace": "namespace", "Node": "node", "Pod": "pod"}

// A decoder is the part of a reader that goroutines share.
type decoder struct {
	templates  document.Memo[*template]
	capacities document.Memo[map[string]string]
}

// decode decodes one of the object's fields, and notes the unknown ones in it.
func (e *entry) decode(field string, v document.Value, target any) *document.Error {
	unknown, err := v.Bind(target)
	e.origin.Name = cmp.Or(e.meta.Name, e.meta.GenerateName)
	for _, u := range unknown {
		e.unknown = append(e.unknown, u.In(field))
	}
	return err.In(field)
}

// bind is decode for an entry that is being recorded, and so can warn at once.
func (e *entry) bind(field string, v document.Value, target any) *document.Error {
	defer e.warnOfUnknown()
	return e.decode(field, v, target)
}

func (e *entry) warnOfUnknown() {
	for _, field := range e.unknown {
		e.out.Warn(e.origin.At(field.At), field.Error())
	}
	e.unknown = nil
}
