// Operator is a small operator that migrates its resource, the Ensemble, and then
// rolls its StatefulSet without losing the quorum. It acts on the cluster that it
// runs in, or that of your kubeconfig. To see it without one, run ../demo.
//
// Two steps rename a field in the view, and let the old one win. A third blocks a resource
// until its owner has acted, and its StatefulSet is left alone meanwhile. spec.paused skips a
// resource, but for its first marker. The leader sweeps the fleet when it starts, and calls
// MigrateStorage every ten minutes, or sooner after an error. That error is only logged, so a
// role without access to CRDs stops nothing else.
//
// spec.volumeSize gives each member a claim of the default class, and may be raised without a
// restart. Without it, the role needs no access to claims and no delete on StatefulSets. A
// smaller size, an unbound claim, a class that cannot expand, or a volume that is added later
// sets Stalled with the reason VolumeRefused. Removing the size stalls too. No pod is rolled
// until that is resolved.
//
// The policy has a budget and a quorum, and restarts the leader last. Prepare adds a member to
// status.draining, ReadyToGo waits until it reports no clients, and Release takes it off the
// list. The quorum covers restarts, not a lower spec.replicas. There is always a leader
// election, as two processes could each spend the whole budget.
//
// The leader exports each resource's migrated version, how long it has been blocked, and its
// outdated, held and restarted pods, unless it is deleted or paused.
// config/prometheus/alerts.yaml has a rule for "blocked for an hour". That time comes from the
// status, so a restart does not reset it.
package main

import (
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/upgradekit/upgradekit/kube/examples/operator/controller"
)

func main() {
	var options manager.Options
	flag.StringVar(&options.Metrics.BindAddress, "metrics-bind-address", "0", "serve metrics at this `address`; 0 is off")
	flag.StringVar(&options.HealthProbeBindAddress, "health-probe-bind-address", "0", "serve /healthz at this `address`; 0 is off")
	dryRun := flag.Bool("dry-run", false, "print what this release would migrate and refuse, write nothing, and exit; the status is 1 if it would refuse anything")
	flag.Parse()
	log.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))

	if err := run(options, *dryRun); err != nil {
		fmt.Fprintln(os.Stderr, "operator:", err)
		os.Exit(1)
	}
}

func run(options manager.Options, dryRun bool) error {
	cluster, err := config.GetConfig()
	if err != nil {
		return err
	}
	ctx := signals.SetupSignalHandler()
	if dryRun {
		return controller.DryRun(ctx, cluster, os.Stdout)
	}
	mgr, err := controller.NewManager(cluster, options)
	if err != nil {
		return err
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
