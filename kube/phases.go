package kube

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/kube/internal/workloads"
	"github.com/upgradekit/upgradekit/workflow"
)

// Runs is for [workflow.Config.Runs]. It reads a StatefulSet of either strategy, a Deployment or
// a DaemonSet from the server, so workload needs only its type, namespace and name.
//
// It returns nil only if a container of the template has that image, the controller has seen
// it, every replica is ready on that revision, and no older pod remains. Another registry or a
// digest, as a webhook may set, is the same image. A missing or empty workload waits.
//
// RBAC: get on the workload, and list on pods.
func (a API) Runs(ctx context.Context, workload client.Object, image string) error {
	if err := a.inner().Validate(); err != nil {
		return err
	}
	if v := reflect.ValueOf(workload); !v.IsValid() || v.IsNil() {
		return refuse.Invalid("Runs needs a workload")
	}
	if _, ok := workloads.Of(workload); !ok {
		return refuse.Invalid("Runs takes a StatefulSet, a Deployment or a DaemonSet, not a %T", workload)
	}
	lack, err := a.lackOf(ctx, workload, image)
	if err != nil || lack == "" {
		return err
	}
	return workflow.Wait(workloads.PollAfter, reflect.TypeOf(workload).Elem().Name()+" "+refuse.Plain(workload.GetName())+": "+lack)
}

func (a API) lackOf(ctx context.Context, workload client.Object, image string) (string, error) {
	stored, err := apiclient.Fresh(ctx, a.inner(), workload)
	if err != nil {
		return "it does not exist", client.IgnoreNotFound(err)
	}
	w, _ := workloads.Of(stored)
	if lack := w.Lacks(image); lack != "" {
		return lack, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(w.Selector)
	if err != nil {
		return "", err
	}
	var pods corev1.PodList
	err = a.Reader.List(ctx, &pods, client.InNamespace(stored.GetNamespace()), client.MatchingLabelsSelector{Selector: selector})
	return w.PodsLack(pods.Items), err
}

// RunJob is for a phase's Do. It creates the Job once, waits for it, and is [workflow.Manual] if
// it has failed. Delete a failed Job to try again. Have the phase's Undo delete it too, with its
// pods, or the old success would count again.
//
// The Job needs a name from [JobName] and an owner reference, and must have no time to live.
//
// RBAC: get and create on jobs.
func (a API) RunJob(ctx context.Context, job *batchv1.Job) error {
	if err := cmp.Or(a.inner().Validate(), workloads.CheckJob(job)); err != nil {
		return err
	}
	stored, err := apiclient.Fresh(ctx, a.inner(), job)
	if apierrors.IsNotFound(err) {
		stored = job.DeepCopy()
		stored.Status = batchv1.JobStatus{}
		err = client.IgnoreAlreadyExists(a.Client.Create(ctx, stored))
	}
	if err != nil {
		return fmt.Errorf("running Job %s: %w", refuse.Plain(job.Name), err)
	}
	return workloads.JudgeJob(job, stored)
}

// JobName returns a name of up to 63 characters. It differs with the owner's UID, the phase,
// and the hop's number and target.
func JobName(owner client.Object, phase string, hop workflow.Hop) string {
	return workloads.JobName(owner, phase, hop)
}
