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
// type Value is kept undecoded, and an unexported one is left alone. A map[string]string may be shared
// with others of the same text, and must not be changed.
func (v Value) Bind(target any) (unknown []*Error, err *Error) {
	if v.Kind() == Null {
		return nil, nil
	}
	b := binder{cursor: newCursor(v)}
	defer b.close()
	err = b.bind(reflect.ValueOf(target).Elem())
	return b.unknown, err
}

const maxUnknownKeys = 20

// A binder goes through the text once, however deep the target is.
type binder struct {
	*cursor
	unknown []*Error
}

// bind takes the next value.
func (b *binder) bind(target reflect.Value) (err *Error) {
	if b.peek() == Null {
		b.next()
		return nil
	}
	switch target := target.Addr().Interface().(type) {
	case *Value:
		*target = b.next()
		return nil
	case *map[string]string:
		*target, err = b.whole.file.texts.Get(b.next(), b.texts)
		return err
	case *string:
		v := b.next()
		*target = b.text(v)
		return v.Expect(Scalar)
	case Unmarshaler:
		return target.Unmarshal(b.next())
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return b.bind(target.Elem())
	case reflect.Struct:
		return b.bindStruct(target)
	case reflect.Slice:
		return b.bindSlice(target)
	default:
		return bindScalar(b.next(), target)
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

// texts lets the last of a repeated key win, as kubectl does: Helm charts often repeat labels.
func (b *binder) texts(v Value) (map[string]string, *Error) {
	texts := map[string]string{}
	for key, member := range v.Members() {
		if err := member.Expect(Scalar); err != nil {
			return nil, err.In(key)
		}
		texts[key] = b.text(member)
	}
	return texts, v.Expect(Map)
}

func (b *binder) bindSlice(target reflect.Value) *Error {
	if b.peek() != List {
		return b.next().Expect(List)
	}
	b.enter()
	for i := 0; b.more(); i++ {
		target.Grow(1)
		target.SetLen(i + 1)
		before := len(b.unknown)
		if err := b.bind(target.Index(i)); err != nil {
			return err.InElement(i)
		}
		for j := before; j < len(b.unknown); j++ {
			b.unknown[j] = b.unknown[j].InElement(i)
		}
	}
	return nil
}

func (b *binder) bindStruct(target reflect.Value) *Error {
	if b.peek() != Map {
		return b.next().Expect(Map)
	}
	layout := layoutOf(target.Type())
	var seen uint64
	for b.enter(); b.more(); {
		key := b.next()
		field, known := layout.fields[string(key.plain())]
		switch {
		case !known && !layout.open && len(b.unknown) < maxUnknownKeys:
			b.unknown = append(b.unknown, b.next().Unknown(key.Text(), slices.Sorted(maps.Keys(layout.fields))))
			continue
		case !known || field == ignored:
			b.next()
			continue
		case seen&(1<<field) != 0:
			return b.next().Errorf("is given twice; remove one, or put --- between two documents").In(key.Text())
		}
		seen |= 1 << field
		before := len(b.unknown)
		if err := b.bind(target.Field(field)); err != nil {
			return err.In(key.Text())
		}
		for j := before; j < len(b.unknown); j++ {
			b.unknown[j] = b.unknown[j].In(key.Text())
		}
	}
	return nil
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
