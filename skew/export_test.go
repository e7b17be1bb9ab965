package skew

// Replay applies the rules of [Policy.VerifyPlan] that need no offer and no target.
func (p Policy) Replay(c Cluster, steps []Step) error {
	s, err := newState(p, c, order)
	if err != nil {
		return err
	}
	return s.replayAll(steps, s.replay)
}
