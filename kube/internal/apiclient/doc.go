// Package apiclient has the requests that all of kube shares: locked writes,
// retries, paging, events, and what the server's errors mean.
package apiclient
