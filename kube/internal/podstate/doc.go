// Package podstate turns pods and a time into the members of a rollout. It is pure.
package podstate
