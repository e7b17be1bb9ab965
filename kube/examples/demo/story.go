package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/internal/sandbox"
	"github.com/upgradekit/upgradekit/kube/examples/operator/api"
	"github.com/upgradekit/upgradekit/kube/examples/operator/config"
	"github.com/upgradekit/upgradekit/kube/examples/operator/controller"
	"github.com/upgradekit/upgradekit/kube/examples/operator/migrations"
	"github.com/upgradekit/upgradekit/kube/kubetest"
)

const namespace = "shop"

// story plays the user, and prints what the server then holds.
type story struct {
	*sandbox.Cluster
	out     io.Writer
	hasPods bool

	orders, archive *api.Ensemble
	oldPods         []types.UID
}

func (s *story) createOld(ctx context.Context) (err error) {
	fmt.Fprint(s.out, "\n1. Two Ensembles, as operator 1.0.0 left them\n\n")
	if err := s.Admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}); err != nil {
		return err
	}
	if err := s.ApplyCRD(ctx, config.CRD, sandbox.OldVersion, api.GroupVersion.Version); err != nil {
		return err
	}
	s.orders = &api.Ensemble{Spec: api.EnsembleSpec{Size: 5, Version: "3.4", VolumeSize: ptr.To(resource.MustParse("10Gi"))}}
	s.archive = &api.Ensemble{Spec: api.EnsembleSpec{Size: 3, Version: "3.2", Args: []string{"--storage=v2"}}}
	s.orders.Name, s.archive.Name = "orders", "archive"
	for _, e := range []*api.Ensemble{s.orders, s.archive} {
		e.Namespace = namespace
		if err = s.CreateOldIn(ctx, sandbox.OldVersion, e); err == nil && s.hasPods {
			err = s.AwaitPods(ctx, e)
		}
		if err != nil {
			return err
		}
	}
	if s.oldPods, err = s.readyPods(ctx); err != nil {
		return err
	}
	if err := s.printEnsembles(); err != nil {
		return err
	}
	fmt.Fprintln(s.out)
	if err := s.printCRD(ctx); err != nil || !s.hasPods {
		return err
	}
	fmt.Fprintf(s.out, "   %d pods are ready.\n", len(s.oldPods))
	if err := s.BindClaims(ctx, namespace); err != nil {
		return err
	}
	return s.printVolumes(ctx)
}

func (s *story) migrate(ctx context.Context) error {
	fmt.Fprintf(s.out, "\n3. Operator %s starts, and migrates the one that needs no person. Its spec stays as its owner wrote it\n\n", migrations.Version)
	settled := kube.ConditionMigrated
	if s.hasPods {
		settled = kube.ConditionRolledOut
	}
	for _, err := range []error{s.await(ctx, s.orders, settled), s.await(ctx, s.archive, kube.ConditionStalled)} {
		if err != nil {
			return err
		}
	}
	if err := s.printEnsembles(); err != nil {
		return err
	}
	return s.printEvents(ctx)
}

func (s *story) roll(ctx context.Context) error {
	for _, scene := range []struct {
		title, tag string
		budget     int32
		until      string
	}{
		{"6. orders gets a new image. Its budget would let all five pods go, but the quorum guard keeps three", "3.5", 5, kube.ConditionRolledOut},
		{"7. A broken image, with a budget of one, costs one pod", "3.6-broken", 1, kube.ConditionStalled},
		{"8. Fixing the spec repairs that pod first", "3.6", 1, kube.ConditionRolledOut},
	} {
		fmt.Fprintf(s.out, "\n%s\n\n", scene.title)
		stop, err := s.WatchPods(ctx, s.orders)
		if err != nil {
			return err
		}
		err = s.Edit(ctx, s.orders, func() {
			s.orders.Spec.Version = ""
			s.orders.Spec.Image = sandbox.Repository + scene.tag
			s.orders.Spec.MaxUnavailable = scene.budget
		})
		if err == nil {
			err = s.await(ctx, s.orders, scene.until)
		}
		seen, watchErr := stop()
		if err := errors.Join(err, watchErr); err != nil {
			return err
		}
		for _, change := range seen.Changes {
			s.printPod(change)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		c := meta.FindStatusCondition(s.orders.Status.Conditions, scene.until)
		fmt.Fprintf(s.out, "\n   %s=%s: %s\n", c.Type, c.Status, strings.ReplaceAll(c.Message, "; ", "\n     "))
	}
	return nil
}

// await reloads e until a condition is true.
func (s *story) await(ctx context.Context, e *api.Ensemble, condition string) error {
	err := sandbox.Await(ctx, func(ctx context.Context) (bool, error) {
		err := s.Reload(ctx, e)
		return sandbox.Has(e, condition, metav1.ConditionTrue), err
	})
	if err != nil {
		return fmt.Errorf("waiting for %s to be %s: %w", e.Name, condition, err)
	}
	return nil
}

func (s *story) readyPods(ctx context.Context) (uids []types.UID, err error) {
	var pods corev1.PodList
	err = s.Admin.List(ctx, &pods, client.InNamespace(namespace))
	for i := range pods.Items {
		if sandbox.Ready(&pods.Items[i]) {
			uids = append(uids, pods.Items[i].UID)
		}
	}
	return uids, err
}

func (s *story) printEnsembles() error {
	table := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "   NAME\tOPERATOR\tMIGRATED\tSPEC")
	for _, e := range []*api.Ensemble{s.orders, s.archive} {
		migrated, spec := "-", fmt.Sprintf("size=%d version=%s", e.Spec.Size, e.Spec.Version)
		if c := meta.FindStatusCondition(e.Status.Conditions, kube.ConditionMigrated); c != nil {
			migrated = fmt.Sprintf("%s (%s)", c.Status, c.Reason)
		}
		if len(e.Spec.Args) > 0 {
			spec += fmt.Sprint(" args=", e.Spec.Args)
		}
		fmt.Fprintf(table, "   %s\t%s\t%s\t%s\n", e.Name, e.Status.OperatorVersion, migrated, spec)
	}
	return table.Flush()
}

// printEvents waits for the migration's events, which are sent in the background.
func (s *story) printEvents(ctx context.Context) error {
	const expected = 4 // for orders two notes and the outcome, and for archive the outcome
	var lines []string
	err := sandbox.Await(ctx, func(ctx context.Context) (bool, error) {
		var events eventsv1.EventList
		err := s.Admin.List(ctx, &events, client.InNamespace(namespace))
		for _, e := range events.Items {
			line := fmt.Sprintf("   %-7s  %-7s  %s", e.Regarding.Name, e.Type, e.Note)
			if e.ReportingController == controller.Name && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
		return len(lines) >= expected, err
	})
	if err != nil {
		return fmt.Errorf("waiting for events: %w", err)
	}
	slices.Sort(lines)
	fmt.Fprintf(s.out, "\n   Events:\n%s\n", strings.Join(lines, "\n"))
	return nil
}

func (s *story) printPod(c kubetest.PodChange) {
	var what string
	switch statuses := c.Pod.Status.ContainerStatuses; {
	case c.Type == watch.Deleted:
		what = "deleted"
	case c.Pod.DeletionTimestamp != nil:
		return
	case sandbox.Ready(c.Pod):
		what = "ready"
	case len(statuses) > 0 && statuses[0].State.Waiting != nil:
		what = statuses[0].State.Waiting.Reason
	default:
		return
	}
	tag := strings.TrimPrefix(c.Pod.Spec.Containers[0].Image, sandbox.Repository)
	fmt.Fprintf(s.out, "   %-5s %d ready   %s  %-10s  %s\n", strings.Repeat("#", c.Ready), c.Ready, c.Pod.Name, tag, what)
}
