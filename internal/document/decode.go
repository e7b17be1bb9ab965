package document

import (
	"cmp"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// Decode stores n in the value that v points to, and stops at the first fault.
// Only a Node in the result shares memory with the input.
//
//   - A struct's fields are named by their json tags, in any letter case.
//     Unknown keys are ignored, and fields without a key are left alone.
//     Embedded structs are flattened. A key that misses a field only by a slip,
//     such as an invisible character or no space after its colon, is an error.
//   - Tag options, arrays and the types of map keys are as in encoding/json.
//   - A map's keys keep their case. Maps and slices are replaced.
//   - A key that is decoded twice is an error.
//   - A string or an [encoding.TextUnmarshaler] takes the text of any scalar, so
//     1.30 stays "1.30".
//   - A [json.Unmarshaler] takes, as JSON, what is not taken as text.
//   - A []byte takes base64 text, or a list.
//   - A bool takes true, false, yes, no, on and off, in any letter case.
//   - A [Node] takes anything, for later.
//   - An empty interface takes what unstructured Kubernetes objects hold: nil,
//     bool, int64, float64, string, []any and map[string]any.
//   - Null gives the zero value, but for a Node or a [json.Unmarshaler] that takes it.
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
	if n.src != nil {
		n.src = &source{name: n.src.name, unknown: unknown}
	}
	return n.Decode(v)
}

func (n Node) decode(v reflect.Value) error {
	target, kind := v.Addr().Interface(), n.Kind()
	if node, ok := target.(*Node); ok {
		*node = n
		return nil
	}
	if err := n.checkTag(); err != nil {
		return err
	}
	if kind == KindNull {
		decodeNull(v)
		return nil
	}
	fromText, takesText := target.(encoding.TextUnmarshaler)
	fromJSON, takesJSON := target.(json.Unmarshaler)
	switch {
	case takesText && takesJSON && kind != KindMap && kind != KindList:
		return n.decodeTextOrJSON(fromText, fromJSON)
	case takesText && kind != KindMap && kind != KindList:
		return n.locate(fromText.UnmarshalText([]byte(n.text())))
	case takesJSON:
		raw, err := n.JSON()
		if err != nil {
			return err
		}
		err = fromJSON.UnmarshalJSON(raw)
		if err != nil && takesText {
			return n.mismatch("text")
		}
		return n.locate(err)
	case takesText:
		return n.mismatch("text")
	}
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(t.Elem()))
		}
		return n.decode(v.Elem())
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		x, err := n.generic()
		if err == nil {
			v.Set(reflect.ValueOf(x))
		}
		return err
	case t.Kind() == reflect.Struct:
		return n.decodeStruct(v)
	case t == reflect.TypeFor[json.Number]() || t.Kind() == reflect.Float32 && kind == KindNumber:
		return n.decodeByJSON(v, "a finite number")
	case t.Kind() == reflect.Array:
		return n.decodeArray(v)
	case t.Kind() == reflect.Map:
		return n.decodeMap(v)
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && kind != KindList:
		return n.decodeBytes(v)
	case t.Kind() == reflect.Slice:
		return n.decodeSlice(v)
	}
	return n.decodeScalar(v)
}

// locate gives err, if there is one, the place of n.
func (n Node) locate(err error) error {
	if err != nil {
		return n.Errorf("%w", err)
	}
	return nil
}

func (n Node) decodeBytes(v reflect.Value) error {
	if n.Kind() != KindMap {
		if b, err := base64.StdEncoding.DecodeString(n.text()); err == nil {
			v.SetBytes(b)
			return nil
		}
	}
	return n.mismatch("base64 text")
}

func (n Node) decodeStruct(v reflect.Value) error {
	if n.Kind() != KindMap {
		return n.mismatch("a map")
	}
	fields := n.src.fieldsOf(v.Type())
	seen := make([]claim, len(fields))
	var above Node // the value of the entry before, if that is a field
	return n.entries(func(e entry) error {
		i := fieldFor(fields, e.key)
		exact := n.src.unknown != nil
		if i < 0 || exact && fields[i].name != e.key {
			err := cmp.Or(n.checkUnknownKey(e, fields), n.checkIndentation(e, above))
			if err == nil && exact {
				e.value.path = &path{n.path, e.key, -1}
				e.value.line = e.line
				err = n.src.unknown(e.value.path.String(), e.value)
			}
			above = Node{}
			return err
		}
		above = e.value
		value, err := n.use(e, &seen[i])
		if value.IsZero() {
			return err
		}
		return value.decodeField(v, fields[i])
	})
}

func (n Node) decodeMap(v reflect.Value) error {
	if n.Kind() != KindMap {
		return n.mismatch("a map")
	}
	t := v.Type()
	v.Set(reflect.MakeMap(t))
	return n.eachKey(func(key string, value Node) error {
		elem := reflect.New(t.Elem()).Elem()
		if err := value.decode(elem); err != nil {
			return err
		}
		return value.storeIn(v, key, elem)
	})
}

func (n Node) decodeSlice(v reflect.Value) error {
	if n.Kind() != KindList {
		return n.mismatch("a list")
	}
	v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	return n.eachItem(func(i int, item Node) error {
		v.Grow(1)
		v.SetLen(i + 1)
		return item.decode(v.Index(i))
	})
}

func (n Node) decodeScalar(v reflect.Value) error {
	switch {
	case v.Kind() == reflect.String:
		if kind := n.Kind(); kind == KindMap || kind == KindList {
			return n.mismatch("text")
		}
		v.SetString(n.text())
	case v.Kind() == reflect.Bool:
		b, err := n.boolean()
		if err != nil {
			return err
		}
		v.SetBool(b)
	case v.CanInt():
		i, ok := n.number().(int64)
		if !ok || v.OverflowInt(i) {
			return n.mismatch("a whole number that fits " + v.Kind().String())
		}
		v.SetInt(i)
	case v.CanUint():
		if n.Kind() == KindNumber {
			u, err := strconv.ParseUint(strings.TrimPrefix(strings.ReplaceAll(n.text(), "_", ""), "+"), 0, v.Type().Bits())
			if err == nil {
				v.SetUint(u)
				return nil
			}
		}
		return n.mismatch("a whole number that fits " + v.Kind().String())
	case v.CanFloat():
		x := reflect.ValueOf(n.number())
		if !x.IsValid() || x.CanFloat() && v.OverflowFloat(x.Float()) {
			return n.mismatch("a finite number")
		}
		v.Set(x.Convert(v.Type()))
	default:
		return fmt.Errorf("document: cannot decode into %s", v.Type())
	}
	return nil
}

func (n Node) boolean() (bool, error) {
	if kind := n.Kind(); kind == KindBool || kind == KindString {
		switch strings.ToLower(n.text()) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
	}
	return false, n.mismatch("true or false")
}

// number returns an int64 if it can, else a finite float64, else nil.
func (n Node) number() any {
	if n.Kind() != KindNumber {
		return nil
	}
	text := strings.ReplaceAll(n.text(), "_", "")
	if i, err := strconv.ParseInt(text, 0, 64); err == nil {
		return i
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && !math.IsInf(f, 0) && !math.IsNaN(f) {
		return f
	}
	return nil
}

// generic returns n as an empty interface holds it.
func (n Node) generic() (any, error) {
	if err := n.checkTag(); err != nil {
		return nil, err
	}
	switch n.Kind() {
	case KindMap:
		m := map[string]any{}
		err := n.eachKey(func(key string, value Node) (err error) {
			m[key], err = value.generic()
			return err
		})
		return m, err
	case KindList:
		list := []any{}
		err := n.eachItem(func(_ int, item Node) error {
			x, err := item.generic()
			list = append(list, x)
			return err
		})
		return list, err
	case KindString:
		return n.text(), nil
	case KindBool:
		return n.boolean()
	case KindNumber:
		if x := n.number(); x != nil {
			return x, nil
		}
		return nil, n.mismatch("a finite number")
	}
	return nil, nil
}

func (s *source) fieldsOf(t reflect.Type) []field {
	fields, ok := s.fields.Load(t)
	if !ok {
		fields, _ = s.fields.LoadOrStore(t, listFields(t))
	}
	return fields.([]field)
}
