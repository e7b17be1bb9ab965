package document

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// Decode stores n in the value that v points to, as encoding/json would, and stops at
// the first fault. Only a Node in the result shares memory with the input. It differs in that:
//
//   - A key that is decoded twice is an error, and so is one that misses a field by a slip.
//   - A string or an [encoding.TextUnmarshaler] takes any scalar, so 1.30 stays "1.30".
//   - A bool also takes yes, no, on and off, in any letter case.
//   - An empty interface takes whole numbers as int64, as in unstructured Kubernetes objects.
//   - Maps and slices are replaced, and null gives the zero value.
//   - A [Node] takes anything, for later.
func (n Node) Decode(v any) error {
	p := reflect.ValueOf(v)
	if p.Kind() != reflect.Pointer || p.IsNil() {
		return fmt.Errorf("document: cannot decode into %T: want a non-nil pointer", v)
	}
	return n.decode(p.Elem())
}

// DecodeExactly is like [Node.Decode], but a key sets only the field of exactly its name.
// It calls unknown for any other key, and stops at its error.
func (n Node) DecodeExactly(v any, unknown func(path string, value Node) error) error {
	n.src = &source{Options: n.src.Options, unknown: unknown}
	return n.Decode(v)
}

func (n Node) decode(v reflect.Value) error {
	target := v.Addr().Interface()
	if node, ok := target.(*Node); ok {
		*node = n
		return nil
	}
	if err := n.checkTag(); err != nil {
		return err
	}
	fromText, takesText := target.(encoding.TextUnmarshaler)
	_, takesJSON := target.(json.Unmarshaler)
	if takesText && n.Kind() == KindNumber && fromText.UnmarshalText([]byte(n.text())) == nil {
		return nil // As JSON, 1.30 might become 1.3.
	}
	if takesJSON {
		if err := n.unmarshal(target); err == nil || !takesText && n.Kind() != KindNull {
			return err
		}
	}
	switch t := v.Type(); {
	case n.Kind() == KindNull:
		v.SetZero()
	case takesText && n.isScalar():
		return n.locate(fromText.UnmarshalText([]byte(n.text())))
	case takesText, t.Kind() == reflect.String && !n.isScalar():
		return n.mismatch("text")
	case t.Kind() == reflect.String && t != reflect.TypeFor[json.Number]():
		v.SetString(n.text())
	case t.Kind() == reflect.Bool:
		b, ok := booleans[strings.ToLower(n.text())]
		if !ok {
			return n.mismatch("true or false")
		}
		v.SetBool(b)
	case t.Kind() == reflect.Pointer:
		return n.decode(allocate(v))
	case t == reflect.TypeFor[any]():
		typed := reflect.New(reflect.TypeOf(anyTypes[n.Kind()])).Elem()
		if whole := int64(0); n.Kind() == KindNumber && n.unmarshal(&whole) == nil {
			typed = reflect.ValueOf(&whole).Elem()
		}
		err := n.decode(typed)
		v.Set(typed)
		return err
	case t.Kind() == reflect.Struct:
		return n.decodeStruct(v)
	case t.Kind() == reflect.Map:
		return n.decodeMap(v)
	case t.Kind() == reflect.Array, t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return n.decodeList(v)
	case n.unmarshal(target) != nil: // Numbers and bytes are left to the library.
		return n.mismatch(cmp.Or(wanted[t.Kind()], "a whole number that fits "+t.Kind().String()))
	}
	return nil
}

var (
	booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}
	wanted   = map[reflect.Kind]string{reflect.Slice: "base64 text", reflect.Float32: "a finite number", reflect.Float64: "a finite number"}
	anyTypes = map[Kind]any{KindMap: map[string]any{}, KindList: []any{}, KindBool: false, KindString: "", KindNumber: 0.0}
)

func (n Node) unmarshal(target any) error {
	raw, err := n.JSON()
	if err != nil {
		return err
	}
	return n.locate(json.Unmarshal(raw, target))
}

// allocate returns what the pointer v points to, which is new if v was nil.
func allocate(v reflect.Value) reflect.Value {
	if v.IsNil() {
		v.Set(reflect.New(v.Type().Elem()))
	}
	return v.Elem()
}

func (n Node) decodeList(v reflect.Value) error {
	if n.Kind() != KindList {
		return n.mismatch("a list")
	}
	v.SetZero()
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
	return n.children(func(i int, item Node) error {
		if v.Kind() == reflect.Slice {
			v.Grow(1)
			v.SetLen(i + 1)
		} else if i >= v.Len() {
			return nil
		}
		return item.decode(v.Index(i))
	})
}

func (n Node) decodeMap(v reflect.Value) error {
	t := v.Type()
	v.Set(reflect.MakeMap(t))
	return n.eachKey(func(key string, value Node) error {
		k := reflect.ValueOf(key)
		if t.Key() != k.Type() {
			// The library knows which other types can be keys.
			data, _ := json.Marshal(map[string]bool{key: true}) // It cannot fail.
			keys := reflect.New(reflect.MapOf(t.Key(), reflect.TypeFor[bool]()))
			if err := json.Unmarshal(data, keys.Interface()); err != nil {
				return value.locate(err)
			}
			k = keys.Elem().MapKeys()[0]
			if v.MapIndex(k).IsValid() {
				return value.Errorf("repeats an earlier key in another spelling")
			}
		}
		elem := reflect.New(t.Elem()).Elem()
		err := value.decode(elem)
		v.SetMapIndex(k, elem)
		return err
	})
}

func (n Node) decodeStruct(v reflect.Value) error {
	fields := n.src.fieldsOf(v.Type())
	seen := make([]entry, len(fields))
	exact := n.src.unknown != nil
	i := -1
	return n.entries(new(int), func(e entry) error {
		belowField := i >= 0
		i = fieldFor(fields, e.key, exact)
		if i < 0 {
			if err := n.checkUnknownKey(e, fields, belowField); err != nil || !exact {
				return err
			}
			return n.src.unknown(n.at(e).path.String(), n.at(e))
		}
		value, err := n.use(e, &seen[i])
		if value.IsZero() {
			return err
		}
		return value.decodeField(v, fields[i])
	})
}

// decodeField stores n in a field of the struct v, and allocates the embedded pointers on the way.
func (n Node) decodeField(v reflect.Value, f field) error {
	for _, i := range f.index {
		if v.Kind() == reflect.Pointer {
			v = allocate(v)
		}
		v = v.Field(i)
		if v.Kind() == reflect.Pointer && !v.CanSet() {
			return n.Errorf("cannot set an embedded pointer to the unexported %s", v.Type().Elem())
		}
	}
	switch {
	case !v.CanSet() && n.Kind() == KindNull:
		return nil
	case !v.CanSet(): // Of an unexported embedded struct, only the fields can be set.
		return n.decodeStruct(v)
	case f.quoted && n.Kind() == KindString && json.Unmarshal([]byte(n.text()), v.Addr().Interface()) == nil:
		return nil
	}
	return n.decode(v)
}
