// Route prints the hops that take a product from one version to another, and why
// each goes no further.
//
//	route -product gitlab -releases releases.txt -from 15.11.13 -to 17.3
//	route -graph stable-4.17.json -from 4.16.1 -to 4.17 -accept SlowDrain
//
// Without -releases or -graph it runs on a sample of GitLab's releases. The exit
// status is 0 if there is a path, 1 for a refusal and 2 for bad input.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
)

func main() {
	switch err := run(os.Args[1:], os.Stdin, os.Stdout); {
	case errors.Is(err, errRefused):
		os.Exit(1)
	case err != nil && !errors.Is(err, flag.ErrHelp):
		fmt.Fprintln(os.Stderr, "route:", printable(err.Error()))
		os.Exit(2)
	}
}

var errRefused = errors.New("refused")

// options are the flags.
type options struct {
	product         string
	releases, graph string // file names
	from, to        semverx.Version
	accepted        []string
}

func run(args []string, stdin io.Reader, w io.Writer) error {
	o, err := parseFlags(args)
	if err != nil {
		return err
	}
	if o.isSample() {
		fmt.Fprintln(w, "This is a sample of GitLab's releases. Run with -h to see how to give your own.")
	}
	policy, releases, err := load(o, stdin, w)
	if err != nil {
		return err
	}
	hops, err := policy.Path(o.from, o.to, releases)
	if err != nil {
		fmt.Fprintf(w, "Refused (%s): %v\n", upgradekit.Reason(err), err)
		return errRefused
	}
	if len(hops) == 0 {
		fmt.Fprintf(w, "Stay at %s: nothing higher within %s can be reached.\n", o.from, o.to)
	}
	for i, hop := range hops {
		fmt.Fprintf(w, "%d. %s -> %s\n   %s\n", i+1, hop.From, hop.To, hop.Why)
	}
	return nil
}

func parseFlags(args []string) (options, error) {
	var o options
	flags := flag.NewFlagSet("route", flag.ContinueOnError)
	flags.StringVar(&o.product, "product", "", "`name` of the policy for -releases: "+productNames)
	flags.StringVar(&o.releases, "releases", "", "`file` with one version a line or a JSON list, or - for standard input")
	flags.StringVar(&o.graph, "graph", "", "`file` with an OpenShift update graph, or - for standard input")
	flags.TextVar(&o.from, "from", o.from, "the `version` that runs")
	flags.TextVar(&o.to, "to", o.to, "the target `version`, which may be partial, such as 17.3")
	flags.Func("accept", "`names` of the graph's risks to accept, with commas", func(s string) error {
		for name := range strings.SplitSeq(s, ",") {
			o.accepted = append(o.accepted, strings.TrimSpace(name))
		}
		return nil
	})
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q: see -h", flags.Arg(0))
	}
	if o.isSample() {
		o.product = cmp.Or(o.product, "gitlab")
		o.from = cmp.Or(o.from, semverx.MustParse("15.11.13"))
		o.to = cmp.Or(o.to, semverx.MustParse("17.3"))
	}
	return o, o.validate()
}

func (o options) isSample() bool { return o.releases == "" && o.graph == "" }

func (o options) validate() error {
	switch {
	case o.graph != "" && (o.releases != "" || o.product != ""):
		return errors.New("-graph has its own releases and rules: leave out -releases and -product")
	case o.graph == "" && len(o.accepted) > 0:
		return errors.New("-accept needs -graph")
	case o.isSample() && !strings.EqualFold(o.product, "gitlab"):
		return fmt.Errorf("-product %q needs -releases: the sample is GitLab's", o.product)
	case o.from.IsZero() || o.to.IsZero():
		return errors.New("give both -from and -to")
	}
	return nil
}

// load returns the policy and the releases that the flags name.
func load(o options, stdin io.Reader, w io.Writer) (route.Policy, []semverx.Version, error) {
	if o.graph != "" {
		policy, releases, err := loadGraph(o.graph, stdin, o.accepted)
		if err != nil {
			return route.Policy{}, nil, fmt.Errorf("-graph %s: %w", o.graph, err)
		}
		return policy, releases, nil
	}
	list, err := loadReleases(o.releases, stdin)
	if err != nil {
		return route.Policy{}, nil, fmt.Errorf("-releases %s: %w", o.releases, err)
	}
	if len(list.skipped) > 0 {
		fmt.Fprintf(w, "Tags skipped as no version: %d, such as %q.\n", len(list.skipped), list.skipped[0])
	}
	policy, err := policyOf(o.product, o.from, list.releases)
	return policy, list.releases, err
}

// printable quotes s if a terminal would act on a part of it, as on an escape in a
// file's name. What package route says is already safe to print.
func printable(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}
