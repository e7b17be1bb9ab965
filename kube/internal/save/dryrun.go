package save

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
	"github.com/upgradekit/upgradekit/kube/internal/losses"
	"github.com/upgradekit/upgradekit/migrate"
)

// mostQuestions bounds the further dry runs for one write.
const mostQuestions = 200

// verify judges the reply to a dry run, and asks again about what that leaves open.
func (w *Writer[T]) verify(ctx context.Context, c *change[T], reply *unstructured.Unstructured) (err error) {
	findings, defaults := c.Check(c.reply(reply))
	inAnswer := sync.OnceValues(func() ([]losses.Finding, error) { return w.changedInAnswer(ctx, c, findings) })
	changesContent := !reflect.DeepEqual(fields.WithoutMetadata(c.Stored), fields.WithoutMetadata(c.Sent))
	for n, f := range findings {
		if !f.Touched && changesContent {
			// The server may change a field in answer, as it drops the node ports of a Service that changes its type.
			changed, err := inAnswer()
			if err != nil {
				return err
			}
			if f.In(changed) {
				c.verdict.Accept(f.Difference)
				continue
			}
		}
		if f.Sent == nil || f.Got == nil || n >= mostQuestions {
			return f.Err()
		}
		if err := w.checkRewrite(ctx, c, f); err != nil {
			return err
		}
	}
	for _, d := range defaults {
		c.verdict.Accept(d)
		c.notes = append(c.notes, "the server fills in "+fields.Field{Path: d.ReplyPath.String(), Value: d.Got}.String())
	}

	c.dryReply = reply
	if fields.Undone(c.Stored, c.Sent, fields.Content(reply.Object)) {
		c.predicted = apiclient.Clone(c.before) // At most a webhook's stamp would change.
		return nil
	}
	c.predicted, err = Decode(reply, c.before)
	return err
}

// changedInAnswer returns the findings that come with this write, and never with an empty one.
// A webhook that does not know a field drops it from both. It asks several times, as a webhook's
// old and new replicas may take turns.
func (w *Writer[T]) changedInAnswer(ctx context.Context, c *change[T], findings []losses.Finding) ([]losses.Finding, error) {
	const tries = 4
	empty := losses.Write{Stored: c.Stored, Sent: c.Stored, Known: c.Known, Wanted: c.Known, Lacks: c.Lacks, IsPlain: c.IsPlain}
	findings = slices.Clone(findings)
	for try := 0; try < 2*tries && len(findings) > 0; try++ {
		isEmpty := try < tries
		write, sent := c.Write, c.sent
		if isEmpty {
			write, sent = empty, c.stored
		}
		reply, err := w.replace(ctx, c.before, c.stored, sent, client.DryRunAll)
		if errors.Is(err, migrate.ErrRejected) {
			return nil, nil // There is no telling.
		}
		if err != nil {
			return nil, err
		}
		again, _ := write.Check(c.reply(reply))
		findings = slices.DeleteFunc(findings, func(f losses.Finding) bool { return f.In(again) == isEmpty })
	}
	return findings, nil
}

// checkRewrite tells a value that a webhook rewrites, as a registry mirror does, from one that
// it drops or forces. It asks without the value and, for text, with another. Only a rewrite
// makes the answer depend on what is sent.
func (w *Writer[T]) checkRewrite(ctx context.Context, c *change[T], f losses.Finding) error {
	others := []any{nil}
	if text, ok := f.Sent.(string); ok {
		others = append(others, text+"0")
	}
	for _, other := range others {
		reply, err := w.replace(ctx, c.before, c.stored, f.Path.Set(c.sent, other), client.DryRunAll)
		if errors.Is(err, migrate.ErrRejected) {
			if other != nil {
				break // Our other text may be no duration or no address, which says nothing.
			}
			c.verdict.AcceptRewrite(f.Difference, nil)
			return nil
		}
		if err != nil {
			return err
		}
		if answer := f.ReplyPath.Get(reply.Object); !reflect.DeepEqual(answer, f.Got) {
			if other != nil {
				answer = nil // Without a value it gives what it gave for ours.
			}
			c.verdict.AcceptRewrite(f.Difference, answer)
			return nil
		}
	}
	return f.Err()
}
