package workloads

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upgradekit/upgradekit/workflow"
)

func TestIsImage(t *testing.T) {
	for _, tt := range []struct {
		got, want string
		same      bool
	}{
		{"db:2", "db:2", true},
		{"mirror.example.com:5000/library/db:2@sha256:ab", "db:2", true},
		{"mirror.example.com/team/db:2", "docker.io/team/db:2", true},
		{"db:2@sha256:ab", "db:2@sha256:cd", false},
		{"db:2.1", "db:2", false},
		{"mydb:2", "db:2", false},
		{"other/db:2", "team/db:2", false},
		{"", "", false},
	} {
		assert.Equal(t, tt.same, isImage(tt.got, tt.want), tt)
	}
}

func TestLacks(t *testing.T) {
	type set = appsv1.DaemonSet
	for want, change := range map[string]func(*set, *corev1.Pod){
		"":                     func(*set, *corev1.Pod) {},
		"does not have the":    func(s *set, _ *corev1.Pod) { s.Spec.Template.Spec.Containers[0].Image = "db:1" },
		"has not seen":         func(s *set, _ *corev1.Pod) { s.Generation = 2 },
		"no pods":              func(s *set, _ *corev1.Pod) { s.Status = appsv1.DaemonSetStatus{} },
		"0 are updated":        func(s *set, _ *corev1.Pod) { s.Status.UpdatedNumberScheduled = 0 },
		"and 0 ready":          func(s *set, _ *corev1.Pod) { s.Status.NumberAvailable = 0 },
		"yet to go":            func(s *set, _ *corev1.Pod) { s.Status.NumberMisscheduled = 1 },
		"is still terminating": func(_ *set, p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} },
		"only 1 are there":     func(_ *set, p *corev1.Pod) { p.OwnerReferences = nil },
		"is not ready":         func(_ *set, p *corev1.Pod) { p.Status.Conditions = nil },
		"of different revisions": func(_ *set, p *corev1.Pod) {
			p.Labels = map[string]string{appsv1.ControllerRevisionHashLabelKey: "old"}
		},
	} {
		s := &set{Status: appsv1.DaemonSetStatus{DesiredNumberScheduled: 2, CurrentNumberScheduled: 2, UpdatedNumberScheduled: 2, NumberAvailable: 2}}
		s.Spec.Template.Spec.Containers = []corev1.Container{{Image: "db:2"}}
		var pod corev1.Pod
		pod.Labels = map[string]string{appsv1.ControllerRevisionHashLabelKey: "new"}
		pod.OwnerReferences = []metav1.OwnerReference{{Controller: ptr.To(true)}}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		pods := []corev1.Pod{pod, pod, {}} // The last is not the set's.
		change(s, &pods[1])
		w, _ := Of(s)
		got := cmp.Or(w.Lacks("db:2"), w.PodsLack(pods))
		assert.Contains(t, got, want)
		assert.Equal(t, want == "", got == "", got)
	}
}

func TestJobs(t *testing.T) {
	want := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "backup", OwnerReferences: []metav1.OwnerReference{{UID: "1"}}}}
	ends := func(how batchv1.JobConditionType) func(*batchv1.Job) {
		return func(j *batchv1.Job) {
			j.Status.Conditions = []batchv1.JobCondition{{Type: how, Status: corev1.ConditionTrue}}
		}
	}
	for _, tt := range []struct {
		change func(*batchv1.Job)
		judged error
		valid  bool
	}{
		{ends(batchv1.JobComplete), nil, true},
		{ends(batchv1.JobSuspended), workflow.ErrWaiting, true},
		{ends(batchv1.JobFailed), workflow.ErrManual, true},
		{func(j *batchv1.Job) { ends(batchv1.JobComplete)(j); j.DeletionTimestamp = &metav1.Time{} }, workflow.ErrWaiting, true},
		{func(j *batchv1.Job) { j.OwnerReferences = nil }, workflow.ErrManual, false},
		{func(j *batchv1.Job) { j.Spec.TTLSecondsAfterFinished = new(int32) }, workflow.ErrWaiting, false},
	} {
		got := want.DeepCopy()
		tt.change(got)
		assert.ErrorIs(t, JudgeJob(want, got), tt.judged)
		assert.Equal(t, tt.valid, CheckJob(got) == nil)
	}
}
