package lab

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
)

// Load makes up to 20 majority writes a second, one at a time, as the driver does by default.
type Load struct {
	client  *mongo.Client
	stop    chan struct{}
	writing sync.WaitGroup

	mu           sync.Mutex
	acknowledged []int
	counts       Counts
}

// Counts is how the writes have fared.
type Counts struct {
	Acknowledged, Failed, Lost int
	// LongestStall is the longest that a write has taken.
	LongestStall time.Duration
}

// StartLoad returns once a first write has succeeded, which is not counted.
func (s *Set) StartLoad(ctx context.Context) (*Load, error) {
	c, err := mongo.Connect(options.Client().SetHosts(s.Hosts).SetReplicaSet(s.Key.Name).
		SetWriteConcern(writeconcern.Majority()).SetReadConcern(readconcern.Majority()))
	if err != nil {
		return nil, err
	}
	l := &Load{client: c, stop: make(chan struct{})}
	first := 0
	if err := Await(ctx, func() bool { first--; return l.write(ctx, first) == nil }); err != nil {
		return nil, errors.Join(err, c.Disconnect(ctx))
	}
	l.writing.Go(func() {
		for id, tick := 0, time.Tick(50*time.Millisecond); ; id++ {
			select {
			case <-l.stop:
				return
			case <-tick:
				began := time.Now()
				err := l.write(ctx, id)
				l.count(id, time.Since(began), err)
			}
		}
	})
	return l, nil
}

func (l *Load) writes() *mongo.Collection { return l.client.Database("load").Collection("writes") }

func (l *Load) write(ctx context.Context, id int) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	_, err := l.writes().InsertOne(ctx, bson.M{"_id": id})
	return err
}

func (l *Load) count(id int, took time.Duration, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts.LongestStall = max(l.counts.LongestStall, took.Round(time.Millisecond))
	if err != nil {
		l.counts.Failed++
		return
	}
	l.counts.Acknowledged++
	l.acknowledged = append(l.acknowledged, id)
}

// Counts returns the counts so far, but for Lost.
func (l *Load) Counts() Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts
}

// Stop ends the load, and looks for each acknowledged write.
func (l *Load) Stop(ctx context.Context) (Counts, error) {
	close(l.stop)
	l.writing.Wait()
	found, err := l.writes().CountDocuments(ctx, bson.M{"_id": bson.M{"$in": append(l.acknowledged, math.MinInt32)}})
	l.counts.Lost = l.counts.Acknowledged - int(found)
	return l.counts, errors.Join(err, l.client.Disconnect(ctx))
}

// Command runs an administrative command on the member with that ordinal.
func (s *Set) Command(ctx context.Context, ordinal int, command bson.D) (bson.Raw, error) {
	c, err := mongo.Connect(options.Client().SetHosts(s.Hosts[ordinal : ordinal+1]).SetDirect(true))
	if err != nil {
		return nil, err
	}
	reply, err := c.Database("admin").RunCommand(ctx, command).Raw()
	return reply, errors.Join(err, c.Disconnect(ctx))
}

// FeatureVersion returns the first member's.
func (s *Set) FeatureVersion(ctx context.Context) (string, error) {
	reply, err := s.Command(ctx, 0, bson.D{{Key: "getParameter", Value: 1}, {Key: "featureCompatibilityVersion", Value: 1}})
	version, _ := reply.Lookup("featureCompatibilityVersion", "version").StringValueOK()
	return version, err
}
