package preflight

import (
	"fmt"

	"github.com/upgradekit/upgradekit/semverx"
)

// newestCovered is the minor of the newest Kubernetes whose removals are in the table.
// The lifecycle methods name later ones too, but those are plans, and they move.
const newestCovered = 37

// served is the minors of Kubernetes 1 that serve one version of an API.
type served struct {
	apiVersion string
	since      uint64
	removed    uint64 // the first minor without it, or stillServed
}

// stillServed stands for no removal up to newestCovered.
const stillServed = 0

func (s served) isIn(kubernetes semverx.Version) bool {
	arrived := compareMinors(kubernetes, release1(s.since)) >= 0
	return arrived && (s.removed == stillServed || compareMinors(kubernetes, release1(s.removed)) < 0)
}

func (s served) String() string { return fmt.Sprintf("%s (served since 1.%d)", s.apiVersion, s.since) }

// release1 returns the first release of a minor of Kubernetes 1.
func release1(minor uint64) semverx.Version { return semverx.New(1, minor, 0) }

// removals has the history of each kind that has lost a version, the most preferred
// version last.
//
// The facts are from Kubernetes's deprecation guide and, where that is silent, from the
// lifecycle methods in k8s.io/api. An alpha type that left that module before its
// planned removal is removed in the first release without it, and one without such
// methods when the changelog says so. The test in
// kube/internal/removals compares the table with the module.
var removals = []struct {
	kinds   string // separated by spaces
	history []served
}{
	{"Deployment", []served{
		{"extensions/v1beta1", 1, 16},
		{"apps/v1beta1", 6, 16},
		{"apps/v1beta2", 8, 16},
		{"apps/v1", 9, stillServed},
	}},
	{"DaemonSet", []served{
		{"extensions/v1beta1", 1, 16},
		{"apps/v1beta2", 8, 16},
		{"apps/v1", 9, stillServed},
	}},
	{"ReplicaSet", []served{
		{"extensions/v1beta1", 2, 16},
		{"apps/v1beta1", 6, 16},
		{"apps/v1beta2", 8, 16},
		{"apps/v1", 9, stillServed},
	}},
	{"StatefulSet", []served{
		{"apps/v1beta1", 5, 16},
		{"apps/v1beta2", 8, 16},
		{"apps/v1", 9, stillServed},
	}},
	{"ControllerRevision", []served{
		{"apps/v1beta1", 7, 16},
		{"apps/v1beta2", 8, 16},
		{"apps/v1", 9, stillServed},
	}},
	{"DeploymentRollback", []served{
		{"extensions/v1beta1", 2, 16},
		{"apps/v1beta1", 6, 16},
	}},
	{"Scale", []served{
		{"extensions/v1beta1", 1, 16},
		{"apps/v1beta1", 6, 16},
		{"apps/v1beta2", 8, 16},
		{"autoscaling/v1", 2, stillServed},
	}},
	{"HorizontalPodAutoscaler", []served{
		{"autoscaling/v2beta1", 8, 25},
		{"autoscaling/v2beta2", 12, 26},
		{"autoscaling/v2", 23, stillServed},
	}},
	{"CronJob", []served{
		{"batch/v2alpha1", 5, 21},
		{"batch/v1beta1", 8, 25},
		{"batch/v1", 21, stillServed},
	}},
	{"PodDisruptionBudget", []served{
		{"policy/v1beta1", 5, 25},
		{"policy/v1", 21, stillServed},
	}},
	{"Eviction", []served{
		{"policy/v1beta1", 5, 25},
		{"policy/v1", 22, stillServed},
	}},
	{"PodSecurityPolicy", []served{
		{"extensions/v1beta1", 2, 16},
		{"policy/v1beta1", 10, 25},
	}},
	{"PriorityClass", []served{
		{"scheduling.k8s.io/v1alpha1", 8, 23},
		{"scheduling.k8s.io/v1beta1", 11, 22},
		{"scheduling.k8s.io/v1", 14, stillServed},
	}},
	{"Workload", []served{
		{"scheduling.k8s.io/v1alpha1", 35, 36},
		{"scheduling.k8s.io/v1alpha2", 36, 37},
		{"scheduling.k8s.io/v1beta1", 37, stillServed},
	}},
	{"PodGroup", []served{
		{"scheduling.k8s.io/v1alpha2", 36, 37},
		{"scheduling.k8s.io/v1beta1", 37, stillServed},
	}},
	{"RuntimeClass", []served{
		{"node.k8s.io/v1alpha1", 14, 24},
		{"node.k8s.io/v1beta1", 13, 25},
		{"node.k8s.io/v1", 20, stillServed},
	}},
	{"Event", []served{
		{"events.k8s.io/v1beta1", 8, 25},
		{"events.k8s.io/v1", 19, stillServed},
	}},
	{"Lease", []served{
		{"coordination.k8s.io/v1beta1", 12, 22},
		{"coordination.k8s.io/v1", 14, stillServed},
	}},
	{"LeaseCandidate", []served{
		{"coordination.k8s.io/v1alpha1", 31, 32},
		{"coordination.k8s.io/v1alpha2", 32, stillServed},
		{"coordination.k8s.io/v1beta1", 33, stillServed},
	}},
	{"Ingress", []served{
		{"extensions/v1beta1", 1, 22},
		{"networking.k8s.io/v1beta1", 14, 22},
		{"networking.k8s.io/v1", 19, stillServed},
	}},
	{"IngressClass", []served{
		{"networking.k8s.io/v1beta1", 18, 22},
		{"networking.k8s.io/v1", 19, stillServed},
	}},
	{"NetworkPolicy", []served{
		{"extensions/v1beta1", 3, 16},
		{"networking.k8s.io/v1", 8, stillServed},
	}},
	{"IPAddress", []served{
		{"networking.k8s.io/v1alpha1", 27, 33},
		{"networking.k8s.io/v1beta1", 31, 37},
		{"networking.k8s.io/v1", 33, stillServed},
	}},
	{"ServiceCIDR", []served{
		{"networking.k8s.io/v1alpha1", 29, 33},
		{"networking.k8s.io/v1beta1", 31, 37},
		{"networking.k8s.io/v1", 33, stillServed},
	}},
	{"ClusterCIDR", []served{
		{"networking.k8s.io/v1alpha1", 25, 29},
	}},
	{"EndpointSlice", []served{
		{"discovery.k8s.io/v1alpha1", 16, 21},
		{"discovery.k8s.io/v1beta1", 16, 25},
		{"discovery.k8s.io/v1", 21, stillServed},
	}},
	{"CSIDriver", []served{
		{"storage.k8s.io/v1beta1", 14, 22},
		{"storage.k8s.io/v1", 19, stillServed},
	}},
	{"CSINode", []served{
		{"storage.k8s.io/v1beta1", 14, 22},
		{"storage.k8s.io/v1", 17, stillServed},
	}},
	{"CSIStorageCapacity", []served{
		{"storage.k8s.io/v1alpha1", 19, 24},
		{"storage.k8s.io/v1beta1", 21, 27},
		{"storage.k8s.io/v1", 24, stillServed},
	}},
	{"StorageClass", []served{
		{"storage.k8s.io/v1beta1", 4, 22},
		{"storage.k8s.io/v1", 6, stillServed},
	}},
	{"VolumeAttachment", []served{
		{"storage.k8s.io/v1alpha1", 9, 24},
		{"storage.k8s.io/v1beta1", 10, 22},
		{"storage.k8s.io/v1", 13, stillServed},
	}},
	{"VolumeAttributesClass", []served{
		{"storage.k8s.io/v1alpha1", 29, 35},
		{"storage.k8s.io/v1beta1", 31, 37},
		{"storage.k8s.io/v1", 34, stillServed},
	}},
	{"StorageVersionMigration", []served{
		{"storagemigration.k8s.io/v1alpha1", 30, 35},
		{"storagemigration.k8s.io/v1beta1", 35, stillServed},
		{"storagemigration.k8s.io/v1", 37, stillServed},
	}},
	{"ResourceClaim ResourceClaimTemplate", []served{
		{"resource.k8s.io/v1alpha1", 26, 27},
		{"resource.k8s.io/v1alpha2", 27, 31},
		{"resource.k8s.io/v1alpha3", 31, 34},
		{"resource.k8s.io/v1beta1", 32, stillServed},
		{"resource.k8s.io/v1beta2", 33, stillServed},
		{"resource.k8s.io/v1", 34, stillServed},
	}},
	{"ResourceSlice", []served{
		{"resource.k8s.io/v1alpha2", 30, 31},
		{"resource.k8s.io/v1alpha3", 31, 34},
		{"resource.k8s.io/v1beta1", 32, stillServed},
		{"resource.k8s.io/v1beta2", 33, stillServed},
		{"resource.k8s.io/v1", 34, stillServed},
	}},
	{"DeviceClass", []served{
		{"resource.k8s.io/v1alpha3", 31, 34},
		{"resource.k8s.io/v1beta1", 32, stillServed},
		{"resource.k8s.io/v1beta2", 33, stillServed},
		{"resource.k8s.io/v1", 34, stillServed},
	}},
	{"ResourceClass", []served{
		{"resource.k8s.io/v1alpha1", 26, 27},
		{"resource.k8s.io/v1alpha2", 27, 31},
	}},
	{"ResourceClaimParameters ResourceClassParameters", []served{
		{"resource.k8s.io/v1alpha2", 30, 31},
	}},
	{"PodScheduling", []served{
		{"resource.k8s.io/v1alpha1", 26, 27},
	}},
	{"PodSchedulingContext", []served{
		{"resource.k8s.io/v1alpha2", 27, 31},
		{"resource.k8s.io/v1alpha3", 31, 32},
	}},
	{"ClusterRole ClusterRoleBinding Role RoleBinding", []served{
		{"rbac.authorization.k8s.io/v1alpha1", 3, 23},
		{"rbac.authorization.k8s.io/v1beta1", 6, 22},
		{"rbac.authorization.k8s.io/v1", 8, stillServed},
	}},
	{"TokenReview", []served{
		{"authentication.k8s.io/v1beta1", 4, 22},
		{"authentication.k8s.io/v1", 6, stillServed},
	}},
	{"SelfSubjectReview", []served{
		{"authentication.k8s.io/v1alpha1", 26, 32},
		{"authentication.k8s.io/v1beta1", 27, 33},
		{"authentication.k8s.io/v1", 28, stillServed},
	}},
	{"LocalSubjectAccessReview SelfSubjectAccessReview SubjectAccessReview", []served{
		{"authorization.k8s.io/v1beta1", 2, 22},
		{"authorization.k8s.io/v1", 6, stillServed},
	}},
	{"SelfSubjectRulesReview", []served{
		{"authorization.k8s.io/v1beta1", 8, 22},
		{"authorization.k8s.io/v1", 6, stillServed},
	}},
	{"CertificateSigningRequest", []served{
		{"certificates.k8s.io/v1beta1", 12, 22},
		{"certificates.k8s.io/v1", 19, stillServed},
	}},
	{"ClusterTrustBundle", []served{
		{"certificates.k8s.io/v1alpha1", 27, 37},
		{"certificates.k8s.io/v1beta1", 33, stillServed},
		{"certificates.k8s.io/v1", 37, stillServed},
	}},
	{"PodCertificateRequest", []served{
		{"certificates.k8s.io/v1alpha1", 34, 35},
		{"certificates.k8s.io/v1beta1", 35, stillServed},
		{"certificates.k8s.io/v1", 37, stillServed},
	}},
	{"AdmissionReview", []served{
		{"admission.k8s.io/v1beta1", 9, 22},
		{"admission.k8s.io/v1", 19, stillServed},
	}},
	{"MutatingWebhookConfiguration ValidatingWebhookConfiguration", []served{
		{"admissionregistration.k8s.io/v1beta1", 9, 22},
		{"admissionregistration.k8s.io/v1", 16, stillServed},
	}},
	{"ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding", []served{
		{"admissionregistration.k8s.io/v1alpha1", 26, 32},
		{"admissionregistration.k8s.io/v1beta1", 28, 34},
		{"admissionregistration.k8s.io/v1", 30, stillServed},
	}},
	{"CustomResourceDefinition", []served{
		{"apiextensions.k8s.io/v1beta1", 7, 22},
		{"apiextensions.k8s.io/v1", 16, stillServed},
	}},
	{"ConversionReview", []served{
		{"apiextensions.k8s.io/v1beta1", 13, 22},
		{"apiextensions.k8s.io/v1", 16, stillServed},
	}},
	{"APIService", []served{
		{"apiregistration.k8s.io/v1beta1", 7, 22},
		{"apiregistration.k8s.io/v1", 10, stillServed},
	}},
	{"APIGroupDiscovery", []served{
		{"apidiscovery.k8s.io/v2beta1", 26, 35},
		{"apidiscovery.k8s.io/v2", 30, stillServed},
	}},
	{"FlowSchema PriorityLevelConfiguration", []served{
		{"flowcontrol.apiserver.k8s.io/v1alpha1", 18, 21},
		{"flowcontrol.apiserver.k8s.io/v1beta1", 20, 26},
		{"flowcontrol.apiserver.k8s.io/v1beta2", 23, 29},
		{"flowcontrol.apiserver.k8s.io/v1beta3", 26, 32},
		{"flowcontrol.apiserver.k8s.io/v1", 29, stillServed},
	}},
	{"PodPreset", []served{
		{"settings.k8s.io/v1alpha1", 6, 20},
	}},
	{"AuditSink", []served{
		{"auditregistration.k8s.io/v1alpha1", 13, 19},
	}},

	// These are files that a component reads as it starts. The sources are the changelog of
	// 1.24, kubeadm's list of old versions, and KEP-785.
	{"Policy Event", []served{
		{"audit.k8s.io/v1alpha1", 7, 24},
		{"audit.k8s.io/v1beta1", 8, 24},
		{"audit.k8s.io/v1", 12, stillServed},
	}},
	{"ClusterConfiguration InitConfiguration JoinConfiguration", []served{
		{"kubeadm.k8s.io/v1alpha3", 12, 15},
		{"kubeadm.k8s.io/v1beta1", 13, 22},
		{"kubeadm.k8s.io/v1beta2", 15, 27},
		{"kubeadm.k8s.io/v1beta3", 22, 37},
		{"kubeadm.k8s.io/v1beta4", 31, stillServed},
	}},
	{"KubeSchedulerConfiguration", []served{
		{"kubescheduler.config.k8s.io/v1alpha1", 12, 19},
		{"kubescheduler.config.k8s.io/v1alpha2", 18, 19},
		{"kubescheduler.config.k8s.io/v1beta1", 19, 23},
		{"kubescheduler.config.k8s.io/v1beta2", 22, 28},
		{"kubescheduler.config.k8s.io/v1beta3", 23, 29},
		{"kubescheduler.config.k8s.io/v1", 25, stillServed},
	}},
}
