// Rollout plays a recipe on a simulated cluster, and draws its waves as a timeline
// with who was held and why. It touches no real cluster.
//
//	rollout [-crash POD[@WAVE]] [-bad] [-disable GUARDS] [RECIPE]
//	rollout -check [-disable GUARDS] [RECIPE]
//	rollout -faulty [RECIPE]
//
// RECIPE is elasticsearch (the default), kafka, etcd, postgres or zones. The exit
// status is 1 if the check fails or the rollout is stuck, and 2 for bad input.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/upgradekit/upgradekit/examples/rollout/recipes"
	"github.com/upgradekit/upgradekit/rollout"
	"github.com/upgradekit/upgradekit/rollout/rollouttest"
)

var menu = map[string]struct {
	model func() recipes.Model
	// forgotten is the guard that -faulty leaves out.
	forgotten string
}{
	"elasticsearch": {recipes.ElasticsearchModel, "cluster-health"},
	"kafka":         {recipes.KafkaModel, "controller-quorum"},
	"etcd":          {recipes.EtcdModel, "quorum"},
	"postgres":      {recipes.PostgresModel, "in-sync"},
	"zones":         {recipes.ZonesModel, "one-zone"},
}

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

type options struct {
	recipe             string
	crashes            []rollouttest.Crash
	disabled           []string
	bad, check, faulty bool
}

func run(args []string, stdout, stderr io.Writer) (status int) {
	o, err := parse(args, stdout)
	if err == nil {
		err = o.play(stdout)
	}
	switch {
	case err == nil || errors.Is(err, flag.ErrHelp):
		return 0
	case errors.Is(err, rollouttest.ErrViolation) || errors.Is(err, rollouttest.ErrDeadlock) || errors.Is(err, rollouttest.ErrLivelock):
		fmt.Fprintln(stdout, err)
		return 1
	}
	fmt.Fprintln(stderr, "rollout:", err)
	return 2
}

func parse(args []string, help io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("rollout", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("crash", "make a pod crash: `POD[@WAVE]`, by default at wave 2; can be repeated", func(arg string) (err error) {
		id, wave, timed := strings.Cut(arg, "@")
		crash := rollouttest.Crash{ID: id, Wave: 2}
		if timed {
			if crash.Wave, err = strconv.Atoi(wave); err != nil {
				return errors.New("want POD or POD@WAVE, such as etcd-1@2")
			}
		}
		o.crashes = append(o.crashes, crash)
		return nil
	})
	flags.Func("disable", "switch off comma-separated `GUARDS`", func(arg string) error {
		o.disabled = append(o.disabled, rollout.ParseDisabled(arg)...)
		return nil
	})
	flags.BoolVar(&o.bad, "bad", false, "roll out a bad revision, and then fix it")
	flags.BoolVar(&o.check, "check", false, "search every run instead of playing one")
	flags.BoolVar(&o.faulty, "faulty", false, "leave out a guard, and show the checker's trace")

	names := strings.Join(slices.Sorted(maps.Keys(menu)), ", ")
	o.recipe = "elasticsearch"
	if err = flags.Parse(args); err == nil && flags.NArg() > 0 {
		o.recipe, err = flags.Arg(0), flags.Parse(flags.Args()[1:]) // Flags may follow it.
	}
	switch _, known := menu[o.recipe]; {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(help, "usage: rollout [FLAGS] [RECIPE]\nrecipes: %s\n", names)
		flags.SetOutput(help)
		flags.PrintDefaults()
	case err != nil:
	case !known:
		err = fmt.Errorf("there is no recipe %q; the recipes are %s", o.recipe, names)
	case flags.NArg() > 0:
		err = fmt.Errorf("%q follows the recipe, want only one", flags.Arg(0))
	case (o.check || o.faulty) && (o.bad || o.crashes != nil):
		err = errors.New("-check and -faulty try every crash and the bad revision, so they take no -crash or -bad")
	}
	return o, err
}

func (o options) play(w io.Writer) error {
	model, title := menu[o.recipe].model(), o.recipe
	if o.faulty {
		o.disabled = append(o.disabled, menu[o.recipe].forgotten)
	}
	var guards []string
	for _, g := range model.Policy(rollouttest.Cluster{Members: model.Cluster.Members}).Guards {
		guards = append(guards, g.Name())
	}
	for _, name := range o.disabled {
		if name != "*" && !slices.Contains(guards, name) {
			return fmt.Errorf("%s has no guard %q; its guards are %s", o.recipe, name, strings.Join(guards, ", "))
		}
	}
	if o.disabled != nil {
		title += " without " + strings.Join(o.disabled, ", ")
	}
	s := model.Scenario(o.disabled...)

	if o.check || o.faulty {
		fmt.Fprintf(w, "%s\nchecking %d members, with a bad revision and crashes (at most %d)\n\n", title, len(s.Members), s.Crashes)
		stats, err := rollouttest.Check(s, model.Invariants...)
		if err == nil {
			fmt.Fprintf(w, "every run is safe and finishes (%d states)\n", stats.States)
		}
		return err
	}
	if o.bad {
		title += " on a bad revision"
	} else {
		s.BadRevision = nil
	}
	waves, err := rollouttest.Simulate(s, o.crashes...)
	if err == nil {
		draw(w, title, guards, waves)
	}
	return err
}
