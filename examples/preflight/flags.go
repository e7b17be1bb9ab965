package main

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

//go:embed sample
var sample embed.FS

type options struct {
	kubectlVersion, nodes, serverConfig string
	channel, offer, policy, to, output  string
	addons, namespace, catalog          string
	operators                           []string
	// These say whose files are the embedded ones.
	sampleCluster, sampleExtras bool
}

func open(name string, embedded bool) (fs.File, error) {
	if embedded {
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
	flags.StringVar(&o.to, "to", "", "target `version` or alias, such as 1.31 or - (default: the latest that no addon blocks)")
	flags.StringVar(&o.addons, "addons", "", "addons `file`, as of kops")
	flags.StringVar(&o.namespace, "namespace", "", "`file` from kubectl get namespace kube-system -o json or yaml, for the installed addons")
	flags.StringVar(&o.catalog, "catalog", "", "`folder` of an operator catalog")
	flags.Func("operator", "an installed operator, as `package[/channel]@version`; may be repeated", func(s string) error {
		o.operators = append(o.operators, s)
		return nil
	})
	flags.StringVar(&o.output, "o", "text", "output `format`: text or json")
	flags.SetOutput(io.Discard) // run prints the error, once.
	if err := flags.Parse(args); err != nil {
		flags.SetOutput(usage)
		flags.Usage()
		return o, err
	}
	// An unset shell variable must not select the sample, or a default.
	flags.Visit(func(f *flag.Flag) {
		if f.Value.String() == "" && f.Name != "channel" && f.Name != "operator" {
			err = fmt.Errorf("-%s is empty", f.Name)
		}
	})
	if o.kubectlVersion+o.nodes+o.serverConfig+o.offer == "" {
		o.useSample()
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
	case o.namespace != "" && o.addons == "":
		err = errors.New("-namespace needs -addons")
	case (o.catalog == "") != (len(o.operators) == 0):
		err = errors.New("give -catalog and -operator together")
	}
	return o, err
}

// useSample takes the sample's cluster, and the rest of it unless the user has their own.
func (o *options) useSample() {
	o.sampleCluster = true
	o.kubectlVersion, o.nodes, o.serverConfig = "sample/version.yaml", "sample/nodes.yaml", "sample/server-config.yaml"
	if o.addons+o.namespace+o.catalog == "" {
		o.sampleExtras = true
		o.addons, o.namespace, o.catalog = "sample/addons.yaml", "sample/namespace.yaml", "sample/catalog"
		if len(o.operators) == 0 {
			o.operators = []string{"vault@1.1.0", "queue@0.8.0"}
		}
	}
}
