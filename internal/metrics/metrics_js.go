// Package metrics counts nothing in a browser, where nobody could watch, and Prometheus would add to the download.
package metrics

type counter struct{}

func (counter) Inc() {}

// The user's.
var Uploads, Reconnects counter

// Await notes nothing.
func Await(string) (done func()) { return func() {} }
