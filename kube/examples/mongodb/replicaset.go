package mongodb

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/upgradekit/upgradekit/kube"
	"github.com/upgradekit/upgradekit/rollout"
)

// member is what a mongod says of itself. One that does not answer has only its name and host.
type member struct {
	name, host string
	answers    bool
	features   string // "" while it changes
	hello      hello
}

type hello struct {
	SetName           string `bson:"setName"`
	IsReplicaSet      bool   `bson:"isreplicaset"` // It has no configuration yet.
	IsWritablePrimary bool   `bson:"isWritablePrimary"`
	Secondary         bool   `bson:"secondary"`
	Primary           string `bson:"primary"`
	LastWrite         struct {
		Date time.Time `bson:"lastWriteDate"`
	} `bson:"lastWrite"`
}

// replicaSet is the members at about one moment.
type replicaSet []member

// primary finds none while two say so, as one that was cut off does for a while.
func (rs replicaSet) primary() (member, bool) {
	primaries := slices.DeleteFunc(slices.Clone(rs), func(m member) bool { return !m.hello.IsWritablePrimary })
	if len(primaries) != 1 {
		return member{}, false
	}
	return primaries[0], true
}

// mostBehind is above the ten seconds between an idle primary's writes.
const mostBehind = 15 * time.Second

func (rs replicaSet) inSync(m member) bool {
	primary, found := rs.primary()
	follows := m.hello.Secondary && m.hello.Primary == primary.host
	return found && (m.name == primary.name || follows && primary.hello.LastWrite.Date.Sub(m.hello.LastWrite.Date) <= mostBehind)
}

// lags is true only of a member that is known not to serve, since a quorum does not hold its
// repair. During an election, each one that answers may be a vote that is needed.
func (rs replicaSet) lags(pod rollout.Member) bool {
	_, hasPrimary := rs.primary()
	return !slices.ContainsFunc(rs, func(m member) bool { return m.name == pod.ID && m.answers && (!hasPrimary || rs.inSync(m)) })
}

func (r *reconciler) survey(ctx context.Context, db *MongoDB) replicaSet {
	rs := make(replicaSet, size)
	var asking sync.WaitGroup
	for i := range rs {
		rs[i] = member{name: podName(db, i), host: r.Host(db, i)}
		asking.Go(func() { rs[i].ask(ctx) })
	}
	asking.Wait()
	return rs
}

func (m *member) ask(ctx context.Context) {
	_ = m.connect(ctx, 2*time.Second, func(ctx context.Context, admin *mongo.Database) error { // No answer is an answer.
		if err := admin.RunCommand(ctx, bson.M{"hello": 1}).Decode(&m.hello); err != nil {
			return err
		}
		m.answers = true
		var reply struct {
			Features struct {
				Version string `bson:"version"`
				Target  string `bson:"targetVersion"`
			} `bson:"featureCompatibilityVersion"`
		}
		err := admin.RunCommand(ctx, bson.D{{Key: "getParameter", Value: 1}, {Key: "featureCompatibilityVersion", Value: 1}}).Decode(&reply)
		if reply.Features.Target == "" {
			m.features = reply.Features.Version
		}
		return err
	})
}

func (m member) connect(ctx context.Context, timeout time.Duration, use func(context.Context, *mongo.Database) error) error {
	c, err := mongo.Connect(options.Client().SetHosts([]string{m.host}).SetDirect(true))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer c.Disconnect(ctx) //nolint:errcheck // The command's result stands.
	return use(ctx, c.Database("admin"))
}

func (m member) command(ctx context.Context, command bson.D) error {
	err := m.connect(ctx, time.Minute, func(ctx context.Context, admin *mongo.Database) error { return admin.RunCommand(ctx, command).Err() })
	if err != nil {
		return fmt.Errorf("%s on %s: %w", command[0].Key, m.name, err)
	}
	return nil
}

// stepDown fails, and so keeps the pod, unless a secondary catches up within ten seconds.
func (m member) stepDown(ctx context.Context) error {
	return m.command(ctx, bson.D{{Key: "replSetStepDown", Value: 15}})
}

func (r *reconciler) setFeatureVersion(ctx context.Context, db *MongoDB, primary member, series string) error {
	// Should the record be lost, its copy too must know that there is no way back.
	if err := r.api.PatchStatus(ctx, db, func() { db.Status.Upgrade = db.Annotations[kube.UpgradeAnnotation] }); err != nil {
		return err
	}
	return primary.command(ctx, bson.D{{Key: "setFeatureCompatibilityVersion", Value: series}, {Key: "confirm", Value: true}})
}

// initiate forms the set once all members say that they have none. One that has lost its
// volume says so too, and must join the others instead.
func (rs replicaSet) initiate(ctx context.Context, name string) (formed bool, err error) {
	var hosts bson.A
	for i, m := range rs {
		if m.hello.SetName != "" {
			return true, nil
		}
		if m.hello.IsReplicaSet {
			hosts = append(hosts, bson.M{"_id": i, "host": m.host})
		}
	}
	if len(hosts) < len(rs) {
		return false, nil
	}
	return false, rs[0].command(ctx, bson.D{{Key: "replSetInitiate", Value: bson.M{"_id": name, "members": hosts}}})
}
