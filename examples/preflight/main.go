// Preflight reads what kubectl, gcloud, aws, az and helm print, and says in which
// order the cluster can be upgraded, or why it cannot: which addons and operators
// move with each hop, and which removed APIs are in the way. Without files it runs
// on a sample.
//
//	preflight -kubectl-version version.json -nodes nodes.json \
//		-server-config config.yaml -channel regular -to 1.33 \
//		-manifests app.yaml -catalog catalog/ -operator etcd/stable@1.2.0
//
// It exits with 0 if the steps may be taken and nothing in use is broken, otherwise with 1,
// and with 2 for bad input. With -strict, a warning gives 1 too.
//
// # Text output
//
// The table shows the cluster after each step, with the changed cell in brackets. It
// is left out above 100 pools. The list below it shows, under "now" and under each hop,
// what to do while the control plane is at that version. Under "not" is what blocks the
// next hop.
//
// # JSON output
//
// With -o json, the report is an object with these keys:
//
//   - policy, target, note and sample are as in the text.
//   - violations is always an array, of name, component, version, reason and message.
//   - steps is always an array, of name, component, from, to and why. The component of
//     a hop is kube-apiserver.
//   - limit says why the target is not the latest, and blocked.to is the blocked hop.
//   - now, blocked and each hop in steps hold findings. Their addons, apis, nodes and budgets have name,
//     action, from, version, reason and why. Their operators have package, to and why.
//   - reason and message are the verdict, if it is a failure.
//   - unchecked is always an array, of what and flag.
//   - operators have package, channel, from and path. One that does not reach its
//     channel's best version also has reason and message.
//   - problems lists what could not be used in those operators' packages.
package main

import (
	"errors"
	"flag"
	"io"
	"os"
	"slices"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/preflight"
)

const (
	exitOK = iota
	exitRefused
	exitBadInput
)

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) int {
	var r preflight.Report
	o, err := parseFlags(args, stderr)
	if err == nil {
		r, err = printReport(o, stdout)
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		return exitOK
	case err != nil:
		printf(stderr, "preflight: %v\n", err)
		return exitBadInput
	case errors.Is(r.Refusal, errNoOffer):
		printf(stderr, "preflight: %v\n", r.Refusal)
		return exitBadInput
	case r.Err() != nil, o.strict && slices.ContainsFunc(r.Findings, isWarning):
		return exitRefused
	}
	return exitOK
}

func isWarning(f preflight.Finding) bool {
	return f.Action == preflight.Warns || errors.Is(f.Err, preflight.ErrUnchecked)
}

const offerFlags = "-server-config, -eks-versions, -aks-versions or -offer"

// errNoOffer is preflight.ErrNoOffer in the words of the flags.
var errNoOffer = upgradekit.Refuse("NoOffer", "-to needs the versions on offer: give %s", offerFlags)

// printReport returns an error only for bad input. A refusal is in the report.
func printReport(o options, stdout io.Writer) (preflight.Report, error) {
	g, err := load(o)
	if err != nil {
		return preflight.Report{}, err
	}
	r, err := preflight.Run(g.Input)
	if err != nil {
		return r, err
	}
	if errors.Is(r.Refusal, preflight.ErrNoOffer) {
		r.Refusal = errNoOffer
	}
	p := newPage(g, r)
	if o.output == "json" {
		return r, p.writeJSON(stdout)
	}
	return r, p.writeText(stdout)
}
