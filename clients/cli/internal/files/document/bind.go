package document

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// An Unmarshaler reads itself from a value.
type Unmarshaler interface {
	Unmarshal(Value) *Error
}

// Bind copies the value into the struct that target points to. Unlike json.Unmarshal it takes any
// scalar as text, places its errors, and goes on past the keys that it does not know, which it returns.
//
// A field's key is its `key` tag, or else its name with the first letter in lower case. A blank field
// tagged `ignore` lists the keys that are known but not wanted, or is "*" for all others. A field of
// type Value is kept undecoded, and an unexported one is left alone.
func (v Value) Bind(target any) (unknown []*Error, err *Error) {
	var b binder
	err = b.bind(v, reflect.ValueOf(target).Elem())
	return b.unknown, err
}

const maxUnknownKeys = 20

type binder struct{ unknown []*Error }

func (b *binder) bind(v Value, target reflect.Value) *Error {
	if v.Kind() == Null {
		return nil
	}
	switch target := target.Addr().Interface().(type) {
	case *Value:
		*target = v
		return nil
	case Unmarshaler:
		return target.Unmarshal(v)
	case *map[string]string:
		return bindTexts(v, target)
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return b.bind(v, target.Elem())
	case reflect.Struct:
		return b.bindStruct(v, target)
	case reflect.Slice:
		return b.bindSlice(v, target)
	default:
		return bindScalar(v, target)
	}
}

func bindScalar(v Value, target reflect.Value) *Error {
	if err := v.Expect(Scalar); err != nil {
		return err
	}
	switch target.Kind() {
	case reflect.String:
		target.SetString(v.Text())
	case reflect.Bool:
		truth, err := ParseBool(v.Text())
		if err != nil {
			return v.Errorf("%v", err)
		}
		target.SetBool(truth)
	default:
		n, err := ParseInt(v.Text(), target.Type().Bits())
		if err != nil {
			return v.Errorf("%v", err)
		}
		target.SetInt(n)
	}
	return nil
}

// bindTexts lets the last of a repeated key win, as kubectl does: Helm charts often repeat labels.
func bindTexts(v Value, target *map[string]string) *Error {
	*target = map[string]string{}
	for key, member := range v.Members() {
		if err := member.Expect(Scalar); err != nil {
			return err.In(key)
		}
		(*target)[key] = member.Text()
	}
	return v.Expect(Map)
}

func (b *binder) bindSlice(v Value, target reflect.Value) *Error {
	for i, element := range v.Elements() {
		target.Grow(1)
		target.SetLen(i + 1)
		before := len(b.unknown)
		if err := b.bind(element, target.Index(i)); err != nil {
			return err.InElement(i)
		}
		for j := before; j < len(b.unknown); j++ {
			b.unknown[j] = b.unknown[j].InElement(i)
		}
	}
	return v.Expect(List)
}

func (b *binder) bindStruct(v Value, target reflect.Value) *Error {
	layout := layoutOf(target.Type())
	var seen uint64
	for key, member := range v.Members() {
		field, known := layout.fields[key]
		switch {
		case !known && !layout.open && len(b.unknown) < maxUnknownKeys:
			b.unknown = append(b.unknown, member.Unknown(key, slices.Sorted(maps.Keys(layout.fields))))
			continue
		case !known || field == ignored:
			continue
		case seen&(1<<field) != 0:
			return member.Errorf("is given twice; remove one, or put --- between two documents").In(key)
		}
		seen |= 1 << field
		before := len(b.unknown)
		if err := b.bind(member, target.Field(field)); err != nil {
			return err.In(key)
		}
		for j := before; j < len(b.unknown); j++ {
			b.unknown[j] = b.unknown[j].In(key)
		}
	}
	return v.Expect(Map)
}

const ignored = -1

// A layout is the keys of a struct type.
type layout struct {
	fields map[string]int // the index of each key's field, or ignored
	open   bool           // every other key is ignored
}

var layouts sync.Map // by reflect.Type

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	l := &layout{fields: map[string]int{}}
	for i := range t.NumField() {
		switch field := t.Field(i); {
		case field.Tag.Get("ignore") == "*":
			l.open = true
		case field.Name == "_":
			for key := range strings.FieldsSeq(field.Tag.Get("ignore")) {
				l.fields[key] = ignored
			}
		case !field.IsExported():
		case field.Tag.Get("key") != "":
			l.fields[field.Tag.Get("key")] = i
		default:
			l.fields[strings.ToLower(field.Name[:1])+field.Name[1:]] = i
		}
	}
	layouts.Store(t, l)
	return l
}

// Unknown describes a value whose key is none of the known ones, as Bind would.
func (v Value) Unknown(key string, known []string) *Error {
	if meant := Closest(key, known); meant != "" {
		return v.Errorf("unknown field, ignored; did you mean %q?", meant).In(key)
	}
	return v.Errorf("unknown field, ignored; check its spelling and indentation").In(key)
}
