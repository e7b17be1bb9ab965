package etcd

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Gateway calls etcd's JSON gateway. In an operator you may prefer etcd's own client.
type Gateway struct {
	// URL returns a member's client URL, such as http://etcd-0.etcd.shop.svc:2379.
	URL func(pod string) string
}

// Status is what a member says of itself. The gateway sends 64-bit numbers as strings.
type Status struct {
	Header struct {
		MemberID uint64 `json:"member_id,string"`
	} `json:"header"`
	Leader  uint64 `json:"leader,string"` // 0 if it knows of none
	Term    uint64 `json:"raftTerm,string"`
	Index   uint64 `json:"raftIndex,string"`
	Applied uint64 `json:"raftAppliedIndex,string"`
}

// Leads reports whether the member takes itself for the leader.
func (s Status) Leads() bool { return s.Leader != 0 && s.Leader == s.Header.MemberID }

// Status asks a member, for at most a second.
func (g Gateway) Status(ctx context.Context, pod string) (status Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	err = g.Call(ctx, pod, "maintenance/status", "{}", &status)
	return status, err
}

// MoveLeader has the leader hand over to another member.
func (g Gateway) MoveLeader(ctx context.Context, leader string, to Status) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return g.Call(ctx, leader, "maintenance/transfer-leadership", fmt.Sprintf(`{"targetID":"%d"}`, to.Header.MemberID), &struct{}{})
}

// Call sends a request in JSON to a member, and decodes the answer into reply.
func (g Gateway) Call(ctx context.Context, pod, method, request string, reply any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL(pod)+"/v3/"+method, strings.NewReader(request))
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close() //nolint:errcheck // It was only read.
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s on %s: %s", method, pod, resp.Status)
	}
	return json.NewDecoder(resp.Body).Decode(reply)
}
