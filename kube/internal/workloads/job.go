package workloads

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/upgradekit/upgradekit/kube/internal/refuse"
	"github.com/upgradekit/upgradekit/workflow"
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// JobName is kube.JobName.
func JobName(owner metav1.Object, phase string, hop workflow.Hop) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{string(owner.GetUID()), owner.GetName(), phase, strconv.Itoa(hop.Number), hop.To}))
	end := fmt.Sprintf("-%d-%x", hop.Number, sum[:5])
	start := strings.Trim(notInName.ReplaceAllString(strings.ToLower(owner.GetName()+"-"+phase), "-"), "-")
	start = strings.TrimRight(start[:min(len(start), validation.DNS1123LabelMaxLength-len(end))], "-")
	return cmp.Or(start, "job") + end
}

// CheckJob refuses a Job that could run twice, or outlive its owner.
func CheckJob(job *batchv1.Job) error {
	switch {
	case job == nil || job.Name == "":
		return refuse.Invalid("the Job needs a name, by which the next call finds it; see JobName")
	case len(job.OwnerReferences) == 0:
		return refuse.Invalid("Job %s needs an owner reference, or nothing deletes it", refuse.Plain(job.Name))
	case job.Spec.TTLSecondsAfterFinished != nil:
		return refuse.Invalid("Job %s has ttlSecondsAfterFinished, and would run again once it is deleted", refuse.Plain(job.Name))
	}
	return nil
}

// PollAfter is how soon to look again at a workload or a Job.
const PollAfter = 5 * time.Second

// JudgeJob returns a phase's result, given the Job that it wants and the one that has that name.
func JudgeJob(want, got *batchv1.Job) error {
	isOwner := func(ref metav1.OwnerReference) bool {
		return slices.ContainsFunc(want.OwnerReferences, func(w metav1.OwnerReference) bool { return w.UID == ref.UID })
	}
	switch {
	case got.DeletionTimestamp != nil:
		return workflow.Wait(PollAfter, "an earlier Job "+got.Name+" is being deleted")
	case !slices.ContainsFunc(got.OwnerReferences, isOwner):
		return workflow.Manual("Job " + got.Name + " has another owner; delete it")
	}
	for _, c := range got.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return nil
		case c.Type == batchv1.JobFailed:
			return workflow.Manual(fmt.Sprintf("Job %s has failed (%s); delete it to try again", got.Name, refuse.Plain(cmp.Or(c.Message, c.Reason))))
		}
	}
	return workflow.Wait(PollAfter, "Job "+got.Name+" has not finished")
}
