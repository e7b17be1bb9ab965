// Workflow prints the timeline of a database's upgrade from 6.0 to 8.0. It needs no cluster.
//
//	workflow [-play upgrade|back|broken|crash]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/upgradekit/upgradekit/workflow"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "workflow:", err)
		os.Exit(2)
	}
}

// play is what happens to the upgrade.
type play struct {
	wanted, broken string
	// At the first step whose text ends with at, the user asks for then, or else the operator crashes.
	at, then string
}

var plays = map[string]play{
	"upgrade": {wanted: "8.0"},
	"back":    {wanted: "8.0", at: "phase routers: started", then: "6.0.16"},
	"broken":  {wanted: "7.0.33", broken: "7.0.33", at: "does not start", then: "7.0.34"},
	"crash":   {wanted: "7.0", at: "phase backup: done"},
}

func run(args []string, out io.Writer) error {
	flags := flag.NewFlagSet("workflow", flag.ContinueOnError)
	name := flags.String("play", "upgrade", "upgrade, back, broken or crash")
	if err := flags.Parse(args); err != nil {
		return err
	}
	p, known := plays[*name]
	if !known || flags.NArg() > 0 {
		return errors.New("usage: workflow [-play upgrade|back|broken|crash]")
	}
	flow, err := newFlow()
	if err != nil {
		return err
	}
	return p.timeline(flow, out)
}

func (p play) timeline(flow *workflow.Workflow[*database], out io.Writer) error {
	db := &database{broken: p.broken, backups: map[int]bool{}, balancing: true, features: "6.0"}
	state := workflow.Start("6.0.16")
	const row = "%-8s %-8s %s\n"
	fmt.Fprintf(out, row, "SERVERS", "ROUTERS", "STEP")
	say := func(what string) { fmt.Fprintf(out, row, state.Version("servers"), state.Version("routers"), what) }
	say("* the user asks for " + p.wanted)
	for {
		result, err := flow.Step(context.Background(), db, state, p.wanted)
		if err != nil {
			return err
		}
		happens := p.at != "" && strings.HasSuffix(result.Why, p.at)
		if happens && p.then == "" {
			say("* the operator crashes before it saves: " + result.Why)
			p.at = ""
			continue
		}
		state = result.State
		say(result.Why)
		if happens {
			say("* the user asks for " + p.then)
			p = play{wanted: p.then}
		} else if result.Status != workflow.StatusProgressing {
			fmt.Fprintf(out, "\nbackups: %d, balancer running: %t, feature version: %s\n", len(db.backups), db.balancing, db.features)
			return nil
		}
	}
}
