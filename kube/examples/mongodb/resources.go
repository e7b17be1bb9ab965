package mongodb

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit"
)

const (
	size   = 3
	port   = 27017
	volume = "data"
	// Label has the name of the replica set on its pods.
	Label = "example.com/mongodb"
)

func podName(db *MongoDB, ordinal int) string { return fmt.Sprint(db.Name, "-", ordinal) }

func image(version string) string { return "mongo:" + version }

func nameOf(db *MongoDB) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: db.Namespace, Name: db.Name}
}

// ClusterHost returns a member's address inside a cluster.
func ClusterHost(db *MongoDB, ordinal int) string {
	return fmt.Sprintf("%s.%s.%s.svc:%d", podName(db, ordinal), db.Name, db.Namespace, port)
}

// apply returns the StatefulSet as the server has it afterwards.
func (r *reconciler) apply(ctx context.Context, db *MongoDB, version string) (*appsv1.StatefulSet, error) {
	c := r.api.Client
	service := &corev1.Service{ObjectMeta: nameOf(db)}
	_, err := ctrl.CreateOrUpdate(ctx, c, service, func() error {
		service.Spec.ClusterIP = corev1.ClusterIPNone
		service.Spec.Selector = map[string]string{Label: db.Name}
		service.Spec.PublishNotReadyAddresses = true // A member looks itself up as it starts.
		return r.own(db, service)
	})
	if err != nil {
		return nil, err
	}
	set := &appsv1.StatefulSet{ObjectMeta: nameOf(db)}
	_, err = ctrl.CreateOrUpdate(ctx, c, set, func() error {
		if set.CreationTimestamp.IsZero() {
			set.Spec = NewSetSpec(db, version)
		}
		set.Spec.Template.Spec.Containers[0].Image = image(version)
		return r.own(db, set)
	})
	return set, err
}

// own refuses an object that someone else has made: its data may be of any version.
func (r *reconciler) own(db *MongoDB, obj client.Object) error {
	if obj.GetResourceVersion() != "" && !metav1.IsControlledBy(obj, db) {
		return upgradekit.Refuse("NameTaken", "the %T %s is not this resource's", obj, obj.GetName())
	}
	return ctrl.SetControllerReference(db, obj, r.api.Client.Scheme())
}

// NewSetSpec returns the spec of a new StatefulSet.
func NewSetSpec(db *MongoDB, version string) appsv1.StatefulSetSpec {
	labels := map[string]string{Label: db.Name}
	listens := corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(port)}}
	return appsv1.StatefulSetSpec{
		Replicas:            ptr.To[int32](size),
		ServiceName:         db.Name,
		Selector:            &metav1.LabelSelector{MatchLabels: labels},
		PodManagementPolicy: appsv1.ParallelPodManagement, // One broken member must not keep the others from coming back.
		UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{
				TerminationGracePeriodSeconds: ptr.To[int64](120),
				Containers: []corev1.Container{{
					Name:           "mongod",
					Image:          image(version),
					Args:           []string{"--replSet=" + db.Name, "--bind_ip_all"},
					StartupProbe:   &corev1.Probe{ProbeHandler: listens, PeriodSeconds: 5, FailureThreshold: 360}, // Recovery can be slow.
					ReadinessProbe: &corev1.Probe{ProbeHandler: listens, PeriodSeconds: 5},
					VolumeMounts:   []corev1.VolumeMount{{Name: volume, MountPath: "/data/db"}},
				}},
			},
		},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Name: volume},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: db.Spec.VolumeSize}},
			},
		}},
	}
}

func (r *reconciler) podsRun(ctx context.Context, db *MongoDB, version string) error {
	return r.api.Runs(ctx, &appsv1.StatefulSet{ObjectMeta: nameOf(db)}, image(version))
}
