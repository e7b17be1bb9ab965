package main

import (
	"context"
	"strings"
	"time"

	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/workflow"
)

// database stands in for a cluster, whose pods follow their template at once.
type database struct {
	broken    string
	backups   map[int]bool // by hop, so that a repeated phase makes no second one
	balancing bool
	features  string
}

func newFlow() (*workflow.Workflow[*database], error) {
	type phase = workflow.Phase[*database]
	v := semverx.MustParse
	policy := route.Policy{Rules: []route.Rule{route.MaxMajors(1)}}
	return workflow.New(workflow.Config[*database]{Next: policy.Next(v("6.0.16"), v("7.0.33"), v("7.0.34"), v("8.0.23")), Runs: runs},
		phase{Name: "backup", When: isMajor, Do: backUp},
		phase{Name: "stop-balancer", Do: setBalancer(false), Undo: setBalancer(true)},
		phase{Name: "servers", Moves: "servers"},
		phase{Name: "routers", Moves: "routers"},
		phase{Name: "start-balancer", Do: setBalancer(true), Undo: setBalancer(false)},
		phase{Name: "finalize", When: isMajor, Do: raiseFeatures, Commits: true},
	)
}

func series(version string) string { return version[:strings.LastIndex(version, ".")] }

func isMajor(hop workflow.Hop) bool { return series(hop.From) != series(hop.To) }

func runs(_ context.Context, db *database, _, version string) error {
	if version == db.broken {
		return workflow.Wait(time.Minute, "the first pod does not start")
	}
	return nil
}

func backUp(_ context.Context, db *database, hop workflow.Hop) error {
	db.backups[hop.Number] = true
	return nil
}

func setBalancer(on bool) func(context.Context, *database, workflow.Hop) error {
	return func(_ context.Context, db *database, _ workflow.Hop) error {
		db.balancing = on
		return nil
	}
}

func raiseFeatures(_ context.Context, db *database, hop workflow.Hop) error {
	db.features = series(hop.To)
	return nil
}
