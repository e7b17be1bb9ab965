package apiclient

import (
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Clone returns a deep copy of obj.
func Clone[T client.Object](obj T) T { return obj.DeepCopyObject().(T) }

// Blank returns an object with only obj's kind and name. Decoding into a used
// one would keep the fields that the reply leaves out.
func Blank[T client.Object](obj T) T {
	b := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(T)
	b.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	b.SetNamespace(obj.GetNamespace())
	b.SetName(obj.GetName())
	return b
}

// Overwrite makes *dst a copy of *src.
func Overwrite(dst, src client.Object) { reflect.ValueOf(dst).Elem().Set(reflect.ValueOf(src).Elem()) }

// Untyped is like blank, but gives an object that can hold any field.
func (a API) Untyped(obj client.Object) (*unstructured.Unstructured, error) {
	gvk, err := a.Client.GroupVersionKindFor(obj)
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(gvk)
	u.SetNamespace(obj.GetNamespace())
	u.SetName(obj.GetName())
	return u, nil
}

// Annotate adds annotations to obj, without changing a map that it may share.
func Annotate(obj client.Object, add map[string]string) {
	annotations := map[string]string{}
	maps.Copy(annotations, obj.GetAnnotations())
	maps.Copy(annotations, add)
	obj.SetAnnotations(annotations)
}
