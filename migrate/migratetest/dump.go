package migratetest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// dump lists the leaves of obj with their paths, one a line. Unlike JSON it shows
// unexported fields, nil against empty, and the type in an interface.
func dump[T any](obj T) string {
	d := dumper{open: map[reference]bool{}}
	d.value("obj", reflect.ValueOf(obj))
	return d.out.String()
}

type dumper struct {
	out  strings.Builder
	open map[reference]bool // those on the way to the current value
}

type reference struct {
	to reflect.Type
	at uintptr
}

func (d *dumper) value(path string, v reflect.Value) {
	kind := v.Kind()
	if kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice {
		ref := reference{v.Type(), v.Pointer()}
		if d.open[ref] {
			return
		}
		d.open[ref] = true
		defer delete(d.open, ref)
	}
	switch {
	case kind == reflect.Pointer && !v.IsNil():
		d.value(path, v.Elem())
	case kind == reflect.Interface && !v.IsNil():
		d.value(fmt.Sprintf("%s.(%s)", path, v.Elem().Type()), v.Elem())
	case kind == reflect.Struct && v.NumField() > 0:
		for i := range v.NumField() {
			d.value(path+"."+v.Type().Field(i).Name, v.Field(i))
		}
	case (kind == reflect.Slice || kind == reflect.Array) && v.Len() > 0:
		for i := range v.Len() {
			d.value(fmt.Sprintf("%s[%d]", path, i), v.Index(i))
		}
	case kind == reflect.Map && v.Len() > 0:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		for _, key := range keys {
			d.value(fmt.Sprintf("%s[%#v]", path, key), v.MapIndex(key))
		}
	default:
		fmt.Fprintf(&d.out, "%s = %#v\n", path, v)
	}
}
