package rollout

import (
	"fmt"

	"github.com/upgradekit/upgradekit/internal/text"
)

// held is the error of a built-in hold. It is formatted only when it is read: a
// large cluster has thousands of holds in each plan, and few are ever shown.
type held[C cause] struct{ why C }

// cause is the facts behind a hold.
type cause interface {
	comparable
	explain() (reason, message string)
}

func hold[C cause](why C) *held[C] { return &held[C]{why} }

func (h *held[C]) Error() string {
	_, message := h.why.explain()
	return text.Escape(message) // It can have a member's ID.
}

// MarshalText keeps the message in a plan that is logged as JSON.
func (h *held[C]) MarshalText() ([]byte, error) { return []byte(h.Error()), nil }

func (h *held[C]) Reason() string {
	reason, _ := h.why.explain()
	return reason
}

func (h *held[C]) Unwrap() error { return ErrHeld }

// Equal lets cmp.Diff compare plans.
func (h *held[C]) Equal(o *held[C]) bool { return h.why == o.why }

type budgetFull struct{ limit, used int }

func (c budgetFull) explain() (reason, message string) {
	return ReasonBudgetExhausted, fmt.Sprintf("the budget is %d, with %d unavailable or restarting", c.limit, c.used)
}

type belowFloor struct {
	group            string
	live, size, need int
}

func (c belowFloor) explain() (reason, message string) {
	return ReasonBelowFloor, fmt.Sprintf("group %q has %d of %d members live, and %d must stay so", c.group, c.live, c.size, c.need)
}

type quorumCount struct{ live, voters, need int }

func (c quorumCount) explain() (reason, message string) {
	return ReasonQuorumAtRisk, fmt.Sprintf("%d of %d voters are live, and %d must stay so", c.live, c.voters, c.need)
}

type notItsTurn struct{ pending first }

func (c notItsTurn) explain() (reason, message string) {
	return ReasonNotItsTurn, text.AndMore(c.pending.name, c.pending.n-1) + " must be updated and up first"
}

type otherDomain struct{ member string }

func (c otherDomain) explain() (reason, message string) {
	return ReasonOtherDomain, c.member + ", in another domain, is unavailable or restarting"
}

type isGone struct{}

func (isGone) explain() (reason, message string) { return ReasonGone, "it is terminating or missing" }

type isStarting struct{}

func (isStarting) explain() (reason, message string) {
	return ReasonStarting, "it is starting, and may recover"
}

type mayRecover struct{ failing first }

func (c mayRecover) explain() (reason, message string) {
	return ReasonMayRecover, "it may recover by itself, and the new revision is down on " + text.AndMore(c.failing.name, c.failing.n-1)
}

type repairLimit struct{ limit, restarting int }

func (c repairLimit) explain() (reason, message string) {
	return ReasonRepairLimit, fmt.Sprintf("the limit is %d, with %d restarting", c.limit, c.restarting)
}

type lowerNotUp struct{ lower string }

func (c lowerNotUp) explain() (reason, message string) {
	return ReasonLowerNotUp, "it would not be created again until " + c.lower + " is up"
}

type allOrNone struct{ member string }

func (c allOrNone) explain() (reason, message string) {
	return ReasonAllOrNone, "a full restart takes all or none, and " + c.member + " is held"
}
