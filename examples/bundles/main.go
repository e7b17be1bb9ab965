// Bundles reads an operator catalog, or bundle folders as OperatorHub keeps them. It
// resolves the next bundle, explains the rejections, prints the path to the best
// version, and lints the graph. With -mermaid it draws the graph instead, with that
// path marked. With -against it prints what gets worse for the users of an old catalog.
//
//	bundles -catalog DIR -package etcd -channel stable -installed 1.2.0
//	opm render IMAGE | bundles -catalog - -package etcd
//	bundles -catalog operators/etcd -against ../main/operators/etcd
//
// Without -catalog it runs on a sample. The exit status is 0 if there is a next
// bundle or a path, 1 for a refusal and 2 for bad input. With -against it is 1 if
// anything gets worse or there is a new problem; -package and -channel narrow that check.
package main

import (
	"cmp"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/predicates"
	"github.com/upgradekit/upgradekit/predicates/fbc"
	"github.com/upgradekit/upgradekit/semverx"
)

//go:embed sample.yaml
var sample string

const sampleNotice = "This is a sample. Run with -h to see how to give your own catalog."

func main() {
	switch err := run(os.Args[1:], os.Stdin, os.Stdout); {
	case errors.Is(err, errRefused):
		os.Exit(1)
	case err != nil && !errors.Is(err, flag.ErrHelp):
		printf(os.Stderr, "bundles: %v\n", err)
		os.Exit(2)
	}
}

var errRefused = errors.New("refused")

func run(args []string, stdin io.Reader, w io.Writer) error {
	var q predicates.Query
	flags := flag.NewFlagSet("bundles", flag.ContinueOnError)
	source := flags.String("catalog", "", "catalog `folder` or file, bundle folders, or - for standard input")
	old := flags.String("against", "", "the `old` catalog, in any form of -catalog: print what gets worse, in every channel, and exit 1 if anything does")
	flags.StringVar(&q.Package, "package", "", "package `name` (default: the only one, or a summary of all)")
	channels := flags.String("channel", "", "channel `names`, with commas, or * for all (default: the package's default)")
	installed := flags.String("installed", "", "the installed bundle: `version`, name or name@version")
	flags.Func("version", "`range` of acceptable versions, such as 1.x", func(s string) (err error) {
		q.Range, err = semverx.ParseMastermindsRange(s)
		return err
	})
	flags.Func("policy", "`name`: CatalogProvided (default), ReplacesChain, NoDowngrade or SelfCertified", func(s string) (err error) {
		q.Policy, err = predicates.ParseUpgradePolicy(s)
		return err
	})
	flags.Func("kubernetes", "require bundles that run on this `version`", func(s string) error {
		v, err := semverx.Parse(s)
		q.Require = predicates.RunsOnKubernetes(v)
		return err
	})
	var accepted []string
	flags.Func("accept", "with -against, `names` of findings that are meant, with commas: package/channel/bundle/Reason, or its first parts", func(s string) error {
		for name := range strings.SplitSeq(s, ",") {
			accepted = append(accepted, strings.TrimSpace(name))
		}
		return nil
	})
	mermaid := flags.Bool("mermaid", false, "print only the graph, as a Mermaid flowchart")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: see -h", flags.Arg(0))
	}
	var given []string
	flags.Visit(func(f *flag.Flag) { given = append(given, f.Name) })
	comparing := slices.Contains(given, "against")
	if comparing {
		if err := checkAgainst(given, *source, *old); err != nil {
			return err
		}
	} else if len(accepted) > 0 {
		return errors.New("-accept needs -against")
	}
	if *source == "" {
		*installed = cmp.Or(*installed, "1.1.0")
	}

	catalog, err := load(*source, stdin)
	if err != nil {
		return fmt.Errorf("-catalog %s: %w", *source, err)
	}
	if comparing {
		before, err := load(*old, stdin)
		if err != nil {
			return fmt.Errorf("-against %s: %w", *old, err)
		}
		if *channels != "" && *channels != "*" {
			q.Channels = strings.Split(*channels, ",")
		}
		if *source == "" {
			fmt.Fprintln(w, sampleNotice)
		}
		return against(w, side{before, *old}, side{catalog, *source}, q, accepted)
	}
	if len(catalog.Packages) == 0 {
		return noBundles(catalog)
	}
	names := slices.Sorted(maps.Keys(catalog.Packages))
	if q.Package == "" && len(names) > 1 && flags.NFlag() == 1 {
		return summary(w, catalog, names)
	} else if len(names) == 1 {
		q.Package = cmp.Or(q.Package, names[0])
	}
	pkg := catalog.Packages[q.Package]
	if pkg == nil {
		return fmt.Errorf("-package %q: want one of %s", q.Package, escape(strings.Join(names, ", ")))
	}
	if list := cmp.Or(*channels, pkg.DefaultChannel, "*"); list != "*" {
		q.Channels = strings.Split(list, ",")
	}
	if q.Installed, err = parseInstalled(*installed, pkg, q.Policy); err != nil {
		return fmt.Errorf("-installed: %w", err)
	}
	if *mermaid {
		return draw(w, pkg, q)
	}
	if *source == "" {
		fmt.Fprintln(w, sampleNotice)
	}
	return report(w, catalog, q)
}

// checkAgainst refuses what -against would have to ignore or misread.
func checkAgainst(given []string, source, old string) error {
	for _, name := range given {
		if !slices.Contains([]string{"against", "catalog", "package", "channel", "accept"}, name) {
			return fmt.Errorf("-%s does not go with -against", name)
		}
	}
	switch {
	case old == "":
		return errors.New("-against is empty, want the old catalog")
	case old == "-" && source == "-":
		return errors.New("only one of -catalog and -against can be standard input")
	}
	return nil
}

// parseInstalled needs name@version only for a bundle that has left the catalog.
func parseInstalled(s string, pkg *fbc.Package, policy predicates.UpgradePolicy) (*predicates.Installed, error) {
	if s == "" {
		return nil, nil
	}
	var i predicates.Installed
	name, version, both := strings.Cut(s, "@")
	v, err := semverx.Parse(cmp.Or(version, name))
	switch {
	case both && err != nil:
		return nil, err
	case both:
		i = predicates.Installed{Name: name, Version: v, Package: pkg.Name}
	case err != nil:
		i.Name = name
	default:
		if i.Version = v; policy == predicates.PolicyNoDowngrade || policy == predicates.PolicySelfCertified {
			return &i, nil // No edges, so no need for a name.
		}
	}
	if i, err = i.Lookup(pkg.Bundles, pkg.Name); err != nil {
		return nil, fmt.Errorf("%w (give name@version)", err)
	}
	return &i, nil
}
