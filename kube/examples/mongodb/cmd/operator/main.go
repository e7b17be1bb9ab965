// Operator runs the MongoDB operator in a cluster.
package main

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/upgradekit/upgradekit/kube/examples/mongodb"
	"github.com/upgradekit/upgradekit/semverx"
)

func main() {
	list := flag.String("releases", "6.0.16,7.0.34,8.0.23", "the tags of the image mongo that may run")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(*list); err != nil {
		fmt.Fprintln(os.Stderr, "operator:", err)
		os.Exit(1)
	}
}

func run(list string) error {
	var releases []semverx.Version
	for tag := range strings.SplitSeq(list, ",") {
		release, err := semverx.Parse(tag)
		if err != nil {
			return err
		}
		releases = append(releases, release)
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:  mongodb.NewScheme(),
		Metrics: metrics.Options{BindAddress: "0"},
		// Two processes could each restart a member.
		LeaderElection:   true,
		LeaderElectionID: "mongodb-operator",
	})
	if err != nil {
		return err
	}
	webhook, err := mongodb.Webhook(releases)
	if err != nil {
		return err
	}
	mgr.GetWebhookServer().Register("/validate", webhook)
	if err := mongodb.Setup(mgr, mongodb.Options{Releases: releases, Host: mongodb.ClusterHost}); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
