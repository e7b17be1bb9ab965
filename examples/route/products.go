package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upgradekit/upgradekit/route"
	"github.com/upgradekit/upgradekit/semverx"
)

const productNames = "cilium, elasticsearch, gitlab or mongodb"

// lastMajor ends the stops that repeat in every major, decades from now.
const lastMajor = 50

// policyOf returns a product's rules on versions. They are a starting point: the
// product's upgrade guide may have newer ones, and has the work to do between hops.
func policyOf(product string, from semverx.Version, releases []semverx.Version) (route.Policy, error) {
	switch strings.ToLower(product) {
	case "cilium":
		return cilium(releases), nil
	case "elasticsearch":
		return elasticsearch(), nil
	case "gitlab":
		return gitlab(releases), nil
	case "mongodb":
		return mongodb(from), nil
	}
	return route.Policy{}, fmt.Errorf("-product %q: want %s", product, productNames)
}

// cilium moves one minor at a time, up or down, and upgrades from the newest patch.
func cilium(releases []semverx.Version) route.Policy {
	return route.Policy{
		Rules:    []route.Rule{route.MaxMinors(1), route.NewestPatchFirst(releases...)},
		Rollback: semverx.LevelMinor,
	}
}

// elasticsearch enters a major from the end of the one before, and never goes back.
// Since 8.19 came out after 9.0, it leads only to 9.1 and later.
func elasticsearch() route.Policy {
	r := semverx.MustParseRange
	return route.Policy{Rules: []route.Rule{
		knownFrom("7.0"),
		route.MaxMajors(1),
		route.Requires(r("8.x"), r("7.17.x")),
		route.Requires(r("9.0.x"), r("8.18.x")),
		route.Requires(r("^9.1"), r("8.19.x || 9.0.x")),
	}}
}

// gitlab has fixed stops up to 17.11, and then four in each major. A stop is left
// from its newest patch. The stops that only some installations need (15.1, 16.0,
// 16.1, 16.2 and 17.1) are not here.
func gitlab(releases []semverx.Version) route.Policy {
	stops := versions("15.0 15.4 15.11 16.3 16.7 16.11 17.3 17.5 17.8 17.11")
	for major := 18; major <= lastMajor; major++ {
		for _, minor := range []int{2, 5, 8, 11} {
			stops = append(stops, semverx.MustParse(fmt.Sprintf("%d.%d", major, minor)))
		}
	}
	var atStops []semverx.Version
	for _, release := range releases {
		if slices.ContainsFunc(stops, release.Within) {
			atStops = append(atStops, release)
		}
	}
	return route.Policy{Rules: []route.Rule{
		knownFrom("14.10"),
		route.Stops(stops...),
		route.NewestPatchFirst(atStops...),
	}}
}

// mongodb passes through every release series. From 5.0 on, that is each x.0. It goes down by
// one series from what runs, and no further.
func mongodb(running semverx.Version) route.Policy {
	stops := versions("3.6 4.0 4.2 4.4 5.0 6.0 7.0 8.0")
	for major := 9; major <= lastMajor; major++ {
		stops = append(stops, versions(fmt.Sprintf("%d.0", major))...)
	}
	var floor semverx.Version
	for _, stop := range stops {
		if stop.Compare(running) < 0 && !running.Within(stop) {
			floor = stop
		}
	}
	oneDowngrade := func(_, to semverx.Version) error {
		if to.Compare(floor) < 0 {
			return fmt.Errorf("%w: MongoDB supports no second downgrade in a row, so none below %s", route.ErrBlocked, floor)
		}
		return nil
	}
	r := semverx.MustParseRange
	return route.Policy{
		Rules:    []route.Rule{knownFrom("3.4"), route.Stops(stops...), oneDowngrade, route.Requires(r("9.0.x"), r("8.0.x || 8.3.x"))},
		Rollback: semverx.LevelMajor,
	}
}

// knownFrom refuses what is older than a policy's stops, which would pass unchecked.
func knownFrom(oldest string) route.Rule {
	first := semverx.MustParse(oldest)
	unknown := fmt.Errorf("%w: this policy knows no stops before %s", route.ErrBlocked, oldest)
	return func(from, to semverx.Version) error {
		if from.Compare(first) < 0 || to.Compare(first) < 0 {
			return unknown
		}
		return nil
	}
}

func versions(list string) []semverx.Version {
	var all []semverx.Version
	for field := range strings.FieldsSeq(list) {
		all = append(all, semverx.MustParse(field))
	}
	return all
}
