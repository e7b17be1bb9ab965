package main

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/upgradekit/upgradekit/preflight"
	"github.com/upgradekit/upgradekit/preflight/input"
	"github.com/upgradekit/upgradekit/skew"
)

//go:embed sample
var sample embed.FS

// given is what the flags name, once it is read.
type given struct {
	preflight.Input
	sample    bool
	notes     []string
	unchecked []gap
	operators []operator
	problems  []error // in the operators' packages
}

func load(o options) (given, error) {
	g := given{sample: o.sample, unchecked: o.unchecked()}
	g.Target = o.to
	for _, add := range []func(options) error{
		g.addCluster, g.addPolicy, g.addOffer, g.addAddons, g.addEKSAddons, g.addOperators, g.addAPIs, g.addBudgets,
	} {
		if err := add(o); err != nil {
			return given{}, err
		}
	}
	return g, nil
}

// embeddedFile gives a sample's file the Name that the readers print.
type embeddedFile struct {
	fs.File
	name string
}

func (f embeddedFile) Name() string { return f.name }

func open(name string, embedded bool) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	if !embedded {
		return os.Open(name)
	}
	f, err := sample.Open(name)
	return embeddedFile{File: f, name: name}, err
}

// readFile opens a file for one of the library's readers.
func readFile[T any](name string, embedded bool, read func(io.Reader) (T, error)) (T, error) {
	f, err := open(name, embedded)
	if err != nil {
		var zero T
		return zero, err
	}
	defer f.Close() //nolint:errcheck // It is only read.
	return read(f)
}

func (g *given) addCluster(o options) error {
	version, err := open(o.kubectlVersion, o.sample)
	if err != nil {
		return err
	}
	defer version.Close() //nolint:errcheck // It is only read.
	var nodes io.ReadCloser
	if o.nodes != "" {
		if nodes, err = open(o.nodes, o.sample); err != nil {
			return err
		}
		defer nodes.Close() //nolint:errcheck // It is only read.
	}
	observed, err := input.Observe(version, nodes)
	g.Cluster = observed.Cluster
	g.Policy = observed.Policy
	g.notes = observed.Notes
	g.Checks = append(g.Checks, preflight.Nodes(observed.Nodes...))
	for i, m := range g.Cluster {
		if o.inPlace && m.Component == skew.Kubelet {
			g.Cluster[i].MaxStep = 1
		}
	}
	return err
}

func (g *given) addPolicy(o options) error {
	switch {
	case o.policy != "":
		policy, err := skew.ParsePolicy(o.policy)
		if err != nil {
			return fmt.Errorf("-policy: %w", err)
		}
		g.Policy = policy
	case o.aksVersions != "":
		g.Policy = skew.AKS() // AKS leaves no mark on the server's version.
	}
	return nil
}

func (g *given) addOffer(o options) (err error) {
	switch {
	case o.serverConfig != "":
		g.Offer, err = readGKE(o)
	case o.eksVersions != "":
		g.Offer, err = readFile(o.eksVersions, false, input.EKS)
	case o.aksVersions != "":
		plan := input.AKSOfficial
		if o.lts {
			plan = input.AKSLongTermSupport
		}
		g.Offer, err = readFile(o.aksVersions, false, func(r io.Reader) (skew.Offer, error) { return input.AKS(r, plan) })
	case o.offer != "":
		g.Offer, err = skew.ParseOffer(strings.Fields(strings.ReplaceAll(o.offer, ",", " "))...)
		if err != nil {
			return fmt.Errorf("-offer: %w", err)
		}
	}
	return err
}

func readGKE(o options) (skew.Offer, error) {
	config, err := readFile(o.serverConfig, o.sample, input.GKE)
	if err != nil {
		return skew.Offer{}, err
	}
	offer, err := config.Offer(o.channel)
	if err == nil && o.nodes != "" && len(offer.Nodes) == 0 {
		err = errors.New("the offer for nodes is empty: no validNodeVersions")
	}
	if err != nil {
		return skew.Offer{}, fmt.Errorf("%s: %w", o.serverConfig, err)
	}
	return offer, nil
}
