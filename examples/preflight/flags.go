package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
)

type options struct {
	kubectlVersion, nodes, budgets                string
	serverConfig, eksVersions, aksVersions, offer string
	channel, policy, to, output                   string
	lts, inPlace, strict                          bool
	addons, namespace, eksAddons, catalog         string
	installedAddons, operators                    list
	manifests, metrics, ignoredAPIs               list
	sample                                        bool // The files are the embedded ones.
}

// list is a flag that may be repeated.
type list []string

func (l *list) String() string { return strings.Join(*l, ",") }

func (l *list) Set(s string) error {
	if s == "" {
		return errors.New("it is empty")
	}
	*l = append(*l, s)
	return nil
}

func (o *options) define() *flag.FlagSet {
	flags := flag.NewFlagSet("preflight", flag.ContinueOnError)
	flags.StringVar(&o.kubectlVersion, "kubectl-version", "", "`file` from kubectl version -o json or yaml")
	flags.StringVar(&o.nodes, "nodes", "", "`file` from kubectl get nodes -o json or yaml")
	flags.StringVar(&o.budgets, "budgets", "", "`file` from kubectl get pdb -A -o json or yaml")
	flags.BoolVar(&o.strict, "strict", false, "exit with 1 for a warning too")
	flags.BoolVar(&o.inPlace, "in-place", false, "nodes are upgraded in place, one minor at a time")
	flags.StringVar(&o.serverConfig, "server-config", "", "`file` from gcloud container get-server-config")
	flags.StringVar(&o.channel, "channel", "", "`name` of a release channel in the server config")
	flags.StringVar(&o.eksVersions, "eks-versions", "", "`file` from aws eks describe-cluster-versions")
	flags.StringVar(&o.aksVersions, "aks-versions", "", "`file` from az aks get-versions")
	flags.BoolVar(&o.lts, "lts", false, "the AKS cluster has long-term support")
	flags.StringVar(&o.offer, "offer", "", "`versions` on offer, such as 1.30.4,1.31.1, in place of a provider's file")
	flags.StringVar(&o.policy, "policy", "", "`name`: upstream, kubeadm, gke, eks, aks, k3s or openshift (default from the server's version)")
	flags.StringVar(&o.to, "to", "", "target `version` or alias, such as 1.31 or - (default: the latest that nothing blocks)")
	flags.StringVar(&o.addons, "addons", "", "addons `file`, as of kops")
	flags.StringVar(&o.namespace, "namespace", "", "`file` from kubectl get namespace kube-system -o json or yaml, for the installed addons")
	flags.StringVar(&o.eksAddons, "eks-addons", "", "`file` from aws eks describe-addon-versions, without --kubernetes-version")
	flags.Var(&o.installedAddons, "addon", "an installed EKS add-on, as `name@version`; may be repeated")
	flags.StringVar(&o.catalog, "catalog", "", "`folder` of an operator catalog")
	flags.Var(&o.operators, "operator", "an installed operator, as `package[/channel]@version`; may be repeated")
	flags.Var(&o.manifests, "manifests", "`file` or folder of objects or Helm release Secrets, or - for standard input; may be repeated")
	flags.Var(&o.metrics, "metrics", "`file` from kubectl get --raw /metrics; may be repeated")
	flags.Var(&o.ignoredAPIs, "ignore-api", "an API whose removal does no harm, as `apiversion/kind`; may be repeated")
	flags.StringVar(&o.output, "o", "text", "output `format`: text or json")
	return flags
}

func parseFlags(args []string, usage io.Writer) (o options, err error) {
	flags := o.define()
	flags.SetOutput(io.Discard) // run prints the error, once.
	if err := flags.Parse(args); err != nil {
		flags.SetOutput(usage)
		flags.Usage()
		return o, err
	}
	// An unset shell variable must not select the sample, or a default.
	var offers []string
	flags.Visit(func(f *flag.Flag) {
		if f.Value.String() == "" && f.Name != "channel" {
			err = fmt.Errorf("-%s is empty", f.Name)
		}
		switch f.Name {
		case "server-config", "eks-versions", "aks-versions", "offer":
			offers = append(offers, f.Name)
		}
	})
	switch {
	case err != nil:
		return o, err
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: see -h", flags.Arg(0))
	case len(offers) > 1:
		return o, fmt.Errorf("give -%s or -%s, not both", offers[0], offers[1])
	case len(slices.DeleteFunc(o.files(), func(name string) bool { return name != "-" })) > 1:
		return o, errors.New("only one file can be -, the standard input")
	case len(offers) == 0 && strings.Join(o.files(), "") == "":
		o.useSample()
	}
	o.output = strings.ToLower(o.output)
	return o, o.validate()
}

func (o *options) files() []string {
	single := []string{o.kubectlVersion, o.nodes, o.budgets, o.serverConfig, o.eksVersions, o.aksVersions, o.addons, o.namespace, o.eksAddons, o.catalog}
	return slices.Concat(single, o.manifests, o.metrics)
}

// gap is something that was not checked, and the flag that would check it.
type gap struct {
	What string `json:"what"`
	Flag string `json:"flag"`
}

func (o *options) unchecked() []gap {
	gaps := []gap{}
	add := func(given bool, what, flag string) {
		if !given {
			gaps = append(gaps, gap{what, flag})
		}
	}
	add(o.nodes != "", "nodes", "-nodes")
	add(len(o.manifests) > 0, "manifests", "-manifests")
	add(len(o.metrics) > 0, "metrics", "-metrics")
	add(o.addons+o.eksAddons+o.catalog != "", "add-ons", "-addons, -eks-addons or -catalog")
	add(o.budgets != "", "budgets", "-budgets")
	return gaps
}

func (o *options) validate() error {
	switch {
	case o.output != "text" && o.output != "json":
		return fmt.Errorf("-o %q: want text or json", o.output)
	case o.kubectlVersion == "":
		return errors.New("-kubectl-version is needed, for the version of the control plane")
	case o.channel != "" && o.serverConfig == "":
		return errors.New("-channel needs -server-config")
	case o.lts && o.aksVersions == "":
		return errors.New("-lts needs -aks-versions")
	case o.inPlace && o.nodes == "":
		return errors.New("-in-place needs -nodes")
	case o.namespace != "" && o.addons == "":
		return errors.New("-namespace needs -addons")
	case (o.eksAddons == "") != (len(o.installedAddons) == 0):
		return errors.New("give -eks-addons and -addon together")
	case (o.catalog == "") != (len(o.operators) == 0):
		return errors.New("give -catalog and -operator together")
	case len(o.ignoredAPIs) > 0 && len(o.manifests)+len(o.metrics) == 0:
		return errors.New("-ignore-api needs -manifests or -metrics")
	}
	return nil
}

func (o *options) useSample() {
	o.sample = true
	o.kubectlVersion = "sample/version.yaml"
	o.nodes = "sample/nodes.yaml"
	o.serverConfig = "sample/server-config.yaml"
	o.addons = "sample/addons.yaml"
	o.namespace = "sample/namespace.yaml"
	o.catalog = "sample/catalog"
	o.metrics = list{"sample/metrics.txt"}
	if len(o.operators) == 0 {
		o.operators = list{"vault@1.1.0", "queue@0.8.0"}
	}
}
