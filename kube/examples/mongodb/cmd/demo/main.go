// Demo upgrades a real MongoDB from 6.0 to 8.0 under a load of writes, on a local API server. It
// never uses your kubeconfig, and cleans up, also on Ctrl-C. Its first run fetches about 1.5 GB.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/kube/examples/mongodb/internal/lab"
)

func main() {
	ctrl.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	fmt.Fprintln(out, "Starting an API server, the operator and three members on 6.0.")
	l, err := lab.Start(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Stop()) }()
	set, err := l.NewSet(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var operator sync.WaitGroup
	operator.Go(func() { cancel(set.Operate(ctx, nil)) })
	defer operator.Wait()
	defer cancel(nil)

	load, err := set.StartLoad(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	err = upgrade(ctx, set, load, out)
	counts, loadErr := load.Stop(ctx)
	if err := cmp.Or(context.Cause(ctx), err, loadErr); err != nil {
		return err
	}
	features, err := set.FeatureVersion(ctx)
	fmt.Fprintf(out, "\nThe feature version is %s. Of the writes, %d were acknowledged, %d failed and %d are lost. The slowest took %s.\n",
		features, counts.Acknowledged, counts.Failed, counts.Lost, counts.LongestStall)
	return err
}

func upgrade(ctx context.Context, set *lab.Set, load *lab.Load, out io.Writer) error {
	fmt.Fprint(out, "Setting spec.version to 8.0.\n\n")
	if err := set.Edit(ctx, `{"version":"8.0"}`); err != nil {
		return err
	}
	const row = "%6v  %-7s %-7s %-7s %6v  %s\n"
	fmt.Fprintf(out, row, "TIME", "db-0", "db-1", "db-2", "WRITES", "UPGRADE")
	began, shown := time.Now(), ""
	return lab.Await(ctx, func() bool {
		status, message, _ := strings.Cut(set.Condition(ctx, kube.ConditionUpgraded), ": ")
		parts := strings.SplitN(message, ": ", 3) // the hop, the phase and its details
		phase, v := strings.Join(parts[:min(2, len(parts))], ": "), set.Versions()
		if now := fmt.Sprint(phase, v); phase != "" && now != shown {
			shown = now
			fmt.Fprintf(out, row, time.Since(began).Round(time.Second), v[0], v[1], v[2], load.Counts().Acknowledged, phase)
		}
		return status == "True"
	})
}
