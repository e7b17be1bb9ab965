package workflow_test

import (
	"context"
	"fmt"
	"log"

	"github.com/upgradekit/upgradekit"
	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
	"github.com/upgradekit/upgradekit/workflow"
)

// DB stands in for your custom resource.
type DB struct{ Finalized string }

func backUp(context.Context, *DB, workflow.Hop) error { return nil }

func finalize(_ context.Context, db *DB, hop workflow.Hop) error {
	db.Finalized = hop.To
	return nil
}

// runs is kube.API.Runs on a cluster.
func runs(context.Context, *DB, string, string) error { return nil }

func newFlow() (*workflow.Workflow[*DB], error) {
	policy := route.Policy{Rules: []route.Rule{route.MaxMajors(1)}}
	releases := []semverx.Version{semverx.MustParse("7.0.34"), semverx.MustParse("8.0.23")}
	return workflow.New(workflow.Config[*DB]{Next: policy.Next(releases...), Runs: runs},
		workflow.Phase[*DB]{Name: "backup", Do: backUp},
		workflow.Phase[*DB]{Name: "servers", Moves: "servers"},
		workflow.Phase[*DB]{Name: "routers", Moves: "routers"},
		workflow.Phase[*DB]{Name: "finalize", Do: finalize, Commits: true},
	)
}

func Example() {
	flow, err := newFlow()
	if err != nil {
		log.Fatal(err)
	}
	result := workflow.Result{State: workflow.Start("6.0.16")}
	for result.Status != workflow.StatusCurrent {
		result, err = flow.Step(context.Background(), &DB{}, result.State, "7.0")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.State.Version("servers"), result.State.Version("routers"), result.Why)
	}
	// Output:
	// 6.0.16 6.0.16 6.0.16 to 7.0.34: begins
	// 6.0.16 6.0.16 6.0.16 to 7.0.34: phase backup: started
	// 6.0.16 6.0.16 6.0.16 to 7.0.34: phase backup: done
	// 7.0.34 6.0.16 6.0.16 to 7.0.34: phase servers: started
	// 7.0.34 6.0.16 6.0.16 to 7.0.34: phase servers: done
	// 7.0.34 7.0.34 6.0.16 to 7.0.34: phase routers: started
	// 7.0.34 7.0.34 6.0.16 to 7.0.34: phase routers: done
	// 7.0.34 7.0.34 6.0.16 to 7.0.34: phase finalize: started
	// 7.0.34 7.0.34 6.0.16 to 7.0.34: phase finalize: done
	// 7.0.34 7.0.34 6.0.16 to 7.0.34: finished
	// 7.0.34 7.0.34 at version 7.0.34
}

func ExampleWorkflow_Check() {
	flow, err := newFlow()
	if err != nil {
		log.Fatal(err)
	}
	for _, started := range []string{`"backup"`, `"backup","servers","routers","finalize"`} {
		state, err := workflow.ParseState(`{"version":"6.0.16","hops":1,"targets":["7.0.34"],"started":[` + started + `]}`)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%q\n", upgradekit.Reason(flow.Check(state, "6.0.16")))
	}
	// Output:
	// ""
	// "NotOffered"
}
