// Package route checks upgrades of a product that cannot go straight from any
// version to any other, and finds the releases to go through.
//
// A hop is one upgrade or rollback, and a stop is a version that no hop may jump
// over. Describe the product's rules as a [Policy]. [Policy.Check] judges one hop,
// [Policy.Path] finds them all, and [Policy.Next] gives them to a workflow. For
// OpenShift, [Graph] turns an update service's answer into releases and a rule.
//
// Every version is read as by [semverx.ParseRelease], whichever parser made it,
// so 8.0.35-27 is a release. Results hold the values that you passed in.
package route
