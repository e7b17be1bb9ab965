package fields

import "maps"

// Content returns a shallow copy of obj without what a write to it cannot be
// expected to keep: its status, and the metadata that the server owns.
func Content(obj Object) Object {
	content := maps.Clone(obj)
	delete(content, "status")
	if obj["apiVersion"] == "v1" && obj["kind"] == "Secret" {
		delete(content, "stringData") // The server moves it to data.
	}
	kept := Object{}
	for _, key := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
		if value, ok := metadataOf(obj)[key]; ok {
			kept[key] = value
		}
	}
	content["metadata"] = kept
	return content
}

// WithoutMetadata returns a shallow copy of obj without its metadata.
func WithoutMetadata(obj Object) Object {
	rest := maps.Clone(obj)
	delete(rest, "metadata") // It is the same in every version, and webhooks tend their own labels.
	return rest
}
