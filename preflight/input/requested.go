package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/upgradekit/upgradekit/internal/document"
	"github.com/upgradekit/upgradekit/preflight"
	"github.com/upgradekit/upgradekit/semverx"
)

const (
	deprecatedMetric = "apiserver_requested_deprecated_apis"
	// requestMetrics starts names that only an API server has: deprecatedMetric, which is
	// absent until it has a value, and the counters that are printed just before it.
	requestMetrics = "apiserver_request"

	maxLine = 1 << 20
)

// Requested reads the output of
//
//	kubectl get --raw /metrics
//
// and returns the deprecated APIs that clients have asked that API server for since
// it started, in order and without repeats. Kind is a resource, such as "cronjobs",
// and RemovedIn is unset if no removal is planned. The lines of the metric
// apiserver_requested_deprecated_apis are enough, and the outputs of several servers
// may follow each other. Input without a line is clean, as grep leaves it so.
//
// It holds one line at a time. The limits are 1 MiB for a line, 4 GiB for the input,
// and 1,000,000 different APIs.
func Requested(r io.Reader) ([]preflight.API, error) {
	if r == nil {
		return nil, errNilReader
	}
	u := uses{file: nameOf(r)}
	fromAPIServer, isEmpty := false, true
	var s sample
	err := document.EachLine(r, document.Options{Name: u.file, MaxDocument: maxLine}, func(line []byte) error {
		line = bytes.TrimSpace(line)
		isEmpty = isEmpty && len(line) == 0
		if len(line) == 0 || line[0] == '#' {
			fromAPIServer = fromAPIServer || bytes.Contains(line, []byte("TYPE "+requestMetrics)) || bytes.Contains(line, []byte("HELP "+requestMetrics))
			return nil
		}
		if !s.parse(line) {
			return fmt.Errorf("%.80q is not a line of Prometheus metrics", line)
		}
		name := bytes.ToLower(s.name)
		fromAPIServer = fromAPIServer || bytes.HasPrefix(name, []byte(requestMetrics))
		if string(name) != deprecatedMetric || s.value == 0 {
			return nil
		}
		api, err := requestedAPI(s)
		if err != nil {
			return err
		}
		return u.add(api)
	})
	if err == nil && !fromAPIServer && !isEmpty {
		err = fileErrorf(r, "no metric of an API server, such as apiserver_request_total")
	}
	if err != nil {
		return nil, wantOutputOf("kubectl get --raw /metrics", err)
	}
	return u.list, nil
}

// requestedAPI reads a sample of deprecatedMetric. An absent label is an empty one.
func requestedAPI(s sample) (preflight.API, error) {
	labels, err := s.labelMap()
	if err != nil {
		return preflight.API{}, err
	}
	if labels["version"] == "" || labels["resource"] == "" {
		return preflight.API{}, errors.New(deprecatedMetric + " lacks the label version or resource")
	}
	api := preflight.API{APIVersion: labels["version"], Kind: labels["resource"], UsedBy: "a client of the API server"}
	if labels["group"] != "" {
		api.APIVersion = labels["group"] + "/" + api.APIVersion
	}
	if labels["subresource"] != "" {
		api.UsedBy += fmt.Sprintf(", for the subresource %.64s", labels["subresource"])
	}
	if labels["removed_release"] != "" {
		api.RemovedIn, err = semverx.ParseRelease(labels["removed_release"])
		if err != nil {
			return preflight.API{}, fmt.Errorf("removed_release: %w", err)
		}
	}
	return api, nil
}
