package kubetest

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// startControllers runs kube-controller-manager, and waits until it is at work.
func (c *Cluster) startControllers(ctx context.Context, api kubernetes.Interface, program string, o Options) error {
	controllers := "statefulset,garbagecollector,disruption"
	if o.Run != nil {
		controllers += ",deployment,replicaset,job"
	}
	cmd := exec.Command(program,
		"--kubeconfig="+c.Kubeconfig,
		"--controllers="+controllers,
		"--leader-elect=false",
		"--secure-port=0",
	)
	if !o.RealLimits {
		cmd.Args = append(cmd.Args, "--kube-api-qps=200", "--kube-api-burst=400")
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting kube-controller-manager: %w", err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState also tells of an exit with status 0.
		cancel(fmt.Errorf("it ended with %v", cmd.ProcessState))
	}()
	c.onStop(func() error {
		_ = cmd.Process.Kill() // It may have ended already.
		<-exited
		return nil
	})

	if err := awaitControllers(ctx, api); err != nil {
		return fmt.Errorf("starting kube-controller-manager: %w", cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

// awaitControllers waits until a disruption budget gets a status. With no port of
// its own, the process has no health check to ask.
func awaitControllers(ctx context.Context, api kubernetes.Interface) error {
	budgets := api.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault)
	probe := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: "kubetest-probe"}}
	if _, err := budgets.Create(ctx, probe, metav1.CreateOptions{}); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		stored, err := budgets.Get(ctx, probe.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		return stored.Status.ObservedGeneration > 0, nil
	})
	if err != nil {
		return err
	}
	return budgets.Delete(ctx, probe.Name, metav1.DeleteOptions{})
}
