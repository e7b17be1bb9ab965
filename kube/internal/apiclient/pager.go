package apiclient

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pager lists every object of a kind once, a page at a time. The pages are
// unstructured, because in a typed list one undecodable object fails its page.
type Pager struct {
	API     API
	Kind    schema.GroupVersionKind // changes to another version if this one does not list
	Options []client.ListOption
	Size    int

	token       string
	last        string // the key of the last object that was returned
	startedOver bool
	Done        bool
}

// Next returns the next page, which may be empty. It outlasts a failure of a few
// seconds, such as a 403 while a new role reaches the authorizer.
func (p *Pager) Next(ctx context.Context) ([]unstructured.Unstructured, error) {
	const tries = 7 // The pauses between them add up to 6.3 seconds.
	pause := 100 * time.Millisecond
	for try := 1; ; try++ {
		list, err := p.listAnyVersion(ctx)
		if err == nil {
			return p.advance(list), nil
		}
		if try == tries || apierrors.IsBadRequest(err) || Sleep(ctx, pause) != nil {
			return nil, errors.Join(err, ctx.Err())
		}
		pause *= 2
	}
}

// listAnyVersion falls back on the other served versions. One object that a
// conversion webhook cannot handle fails a whole list, but not in the version that
// it is stored in.
func (p *Pager) listAnyVersion(ctx context.Context) (*unstructured.UnstructuredList, error) {
	list, err := p.list(ctx, p.Kind)
	if err == nil || apierrors.IsForbidden(err) { // RBAC is the same for all versions.
		return list, err
	}
	mappings, _ := p.API.Client.RESTMapper().RESTMappings(p.Kind.GroupKind()) // Without them, err stands.
	for _, m := range mappings {
		if m.GroupVersionKind == p.Kind {
			continue
		}
		// A token names a place in the storage, so it holds in every version.
		if list, err := p.list(ctx, m.GroupVersionKind); err == nil {
			p.Kind = m.GroupVersionKind
			return list, nil
		}
	}
	return nil, err
}

// list gets one page. If the token has expired, the server may offer one that
// goes on from the same place. Otherwise the list starts over.
func (p *Pager) list(ctx context.Context, kind schema.GroupVersionKind) (*unstructured.UnstructuredList, error) {
	for expired := false; ; expired = true {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		options := append(slices.Clip(p.Options), client.Limit(p.Size), client.Continue(p.token))
		err := p.API.Reader.List(ctx, list, options...)
		var status *apierrors.StatusError
		if expired || !errors.As(err, &status) || status.Status().Code != http.StatusGone {
			return list, err
		}
		p.token = status.Status().Continue
		p.startedOver = p.startedOver || p.token == ""
	}
}

// advance returns the objects of a list that are new, and moves past them.
func (p *Pager) advance(list *unstructured.UnstructuredList) []unstructured.Unstructured {
	page := list.Items
	if p.startedOver { // The server lists in the order of keys.
		page = slices.DeleteFunc(page, func(u unstructured.Unstructured) bool { return client.ObjectKeyFromObject(&u).String() <= p.last })
	}
	if len(page) > 0 {
		p.last = client.ObjectKeyFromObject(&page[len(page)-1]).String()
	}
	p.token = list.GetContinue()
	p.Done = p.token == ""
	return page
}

// The defaults for working through all objects of a kind.
const (
	DefaultPageSize = 500
	DefaultWorkers  = 8
)
