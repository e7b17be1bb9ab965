// Preflight reads what kubectl and gcloud print, and says in which order the
// cluster can be upgraded, or why it cannot. Without files it runs on a sample.
//
//	preflight -kubectl-version version.json -nodes nodes.json \
//		-server-config config.yaml -channel regular -to 1.33
//
// It exits with 0 for a plan, 1 for a refusal and 2 for bad input.
package main

import (
	"cmp"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/skew"
)

//go:embed sample
var sample embed.FS

const (
	exitOK = iota
	exitRefused
	exitBadInput
)

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) int {
	o, err := parseFlags(args, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return exitOK
	}
	var r report
	if err == nil {
		r, err = preflight(o)
	}
	if err == nil {
		write := r.writeText
		if o.output == "json" {
			write = r.writeJSON
		}
		err = write(stdout)
	}
	switch {
	case err != nil:
		fmt.Fprintln(stderr, "preflight:", err)
		return exitBadInput
	case errors.Is(r.refusal, errNoOffer):
		fmt.Fprintln(stderr, "preflight:", r.refusal)
		return exitBadInput
	case r.refusal != nil, r.target.IsZero() && len(r.violations) > 0:
		return exitRefused
	}
	return exitOK
}

var errNoOffer = upgradekit.Refuse("NoOffer", "-to needs the versions on offer: give -server-config or -offer")

// preflight returns an error only for bad input. A refusal is in the report.
func preflight(o options) (r report, err error) {
	r.sample = o.sample
	if r.cluster, r.note, err = readCluster(o); err != nil {
		return r, err
	}
	r.policy = skew.PolicyFor(r.cluster[0].Version)
	if o.policy != "" {
		if r.policy, err = skew.ParsePolicy(o.policy); err != nil {
			return r, fmt.Errorf("-policy: %w", err)
		}
	}
	if r.violations, err = r.policy.Check(r.cluster); err != nil {
		return r, err
	}
	if o.serverConfig == "" && o.offer == "" {
		if o.to != "" {
			r.refusal = errNoOffer
		}
		return r, nil
	}

	offer, err := readOffer(o)
	if err != nil {
		return r, err
	}
	r.target, r.refusal = offer.ResolveControlPlane(cmp.Or(o.to, "latest"))
	if errors.Is(r.refusal, skew.ErrMalformed) {
		return r, fmt.Errorf("-to: %w", r.refusal)
	}
	if v, err := semverx.Parse(o.to); r.refusal != nil && err == nil {
		// The control plane may be there already, or past it. Plan says which.
		r.target, r.refusal = v, nil
	}
	if r.refusal == nil {
		r.steps, r.refusal = r.policy.Plan(r.cluster, r.target, offer)
	}
	if errors.Is(r.refusal, skew.ErrMalformed) {
		return r, r.refusal
	}
	return r, nil
}

type options struct {
	kubectlVersion, nodes, serverConfig string
	channel, offer, policy, to, output  string
	sample                              bool // the files are the embedded ones
}

func (o options) open(name string) (fs.File, error) {
	if o.sample {
		return sample.Open(name)
	}
	return os.Open(name)
}

func parseFlags(args []string, usage io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("preflight", flag.ContinueOnError)
	flags.StringVar(&o.kubectlVersion, "kubectl-version", "", "`file` from kubectl version -o json or yaml")
	flags.StringVar(&o.nodes, "nodes", "", "`file` from kubectl get nodes -o json or yaml")
	flags.StringVar(&o.serverConfig, "server-config", "", "`file` from gcloud container get-server-config")
	flags.StringVar(&o.channel, "channel", "", "`name` of a release channel in the server config")
	flags.StringVar(&o.offer, "offer", "", "`versions` on offer, such as 1.30.4,1.31.1, in place of a server config")
	flags.StringVar(&o.policy, "policy", "", "`name`: upstream, kubeadm, gke, eks or aks (default from the server's version)")
	flags.StringVar(&o.to, "to", "", "target `version` or alias, such as 1.31 or - (default latest)")
	flags.StringVar(&o.output, "o", "text", "output `format`: text or json")
	flags.SetOutput(io.Discard) // run prints the error, once.
	if err := flags.Parse(args); err != nil {
		flags.SetOutput(usage)
		flags.Usage()
		return o, err
	}
	// An unset shell variable must not select the sample, or a default.
	flags.Visit(func(f *flag.Flag) {
		if f.Value.String() == "" && f.Name != "channel" {
			err = fmt.Errorf("-%s is empty", f.Name)
		}
	})
	if o.kubectlVersion+o.nodes+o.serverConfig+o.offer == "" {
		o.sample = true
		o.kubectlVersion, o.nodes, o.serverConfig = "sample/version.yaml", "sample/nodes.yaml", "sample/server-config.yaml"
	}
	switch o.output = strings.ToLower(o.output); {
	case err != nil:
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q: see -h", flags.Arg(0))
	case o.output != "text" && o.output != "json":
		err = fmt.Errorf("-o %q: want text or json", o.output)
	case o.kubectlVersion == "":
		err = errors.New("-kubectl-version is needed, for the version of the control plane")
	case o.serverConfig != "" && o.offer != "":
		err = errors.New("give -server-config or -offer, not both")
	case o.channel != "" && o.serverConfig == "":
		err = errors.New("-channel needs -server-config")
	}
	return o, err
}
