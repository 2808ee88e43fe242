//go:build !js

// Package metrics is what a peer's operator can watch: Prometheus metrics and a
// health check. They count events, and say nothing of any reading or user.
package metrics

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

var registry = prometheus.NewRegistry()

func counter(name, help string) prometheus.Counter {
	return promauto.With(registry).NewCounter(prometheus.CounterOpts{Namespace: "soothsum", Name: name, Help: help})
}

func gauge(name, help string) prometheus.Gauge {
	return promauto.With(registry).NewGauge(prometheus.GaugeOpts{Namespace: "soothsum", Name: name, Help: help})
}

// lateGauge is absent until it is set, since a zero would set off an alert.
func lateGauge(name, help string) *prometheus.GaugeVec {
	return promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Namespace: "soothsum", Name: name, Help: help}, nil)
}

// Each role moves only its own.
var (
	Tickets  = counter("authority_tickets_total", "Tickets given to users.")
	Keys     = counter("authority_releases_total", "Keys and statements given to clouds.")
	Refusals = counter("authority_refusals_total", "Requests refused.")

	Users      = gauge("cloud_users", "Users in the open run.")
	Answered   = gauge("cloud_answered", "Users that have answered the open round.")
	Rounds     = counter("cloud_rounds_total", "Rounds announced.")
	Results    = counter("cloud_results_total", "Runs that ended with a result.")
	Failures   = counter("cloud_failures_total", "Runs that ended without one, thin windows included.")
	LastResult = lateGauge("cloud_last_result_timestamp_seconds", "When the last result was stored.")
	Lag        = lateGauge("cloud_lag_seconds", "How long after its end the latest window's run began.")

	// Both a cloud and an authority move these.
	FailedChecks = counter("mpc_failed_checks_total", "Attempts that stopped since a check failed here: a server has cheated, or its data is damaged.")
	LostLinks    = counter("mpc_lost_links_total", "Attempts that stopped since a link to another server was lost.")

	Uploads    = counter("user_uploads_total", "Rounds answered.")
	Reconnects = counter("user_reconnects_total", "Streams that broke, and were opened again.")
)

var served atomic.Bool

// Libp2p has a new host add its own metrics, if [Handler] has been called.
// They cost a little on every connection and stream.
func Libp2p() libp2p.Option {
	if served.Load() {
		return libp2p.PrometheusRegisterer(registry)
	}
	return libp2p.DisableMetrics()
}

// patience is how long a peer may be out of reach before that counts as ill health.
const patience = 2 * time.Second

var awaited sync.Map // *time.Time → what is awaited since then

// Await notes that another peer is being called, until done is.
func Await(name string) (done func()) {
	since := new(time.Now())
	awaited.Store(since, name)
	return func() { awaited.Delete(since) }
}

// Handler serves /metrics and /healthz. Call it before starting any role.
func Handler() http.Handler {
	if !served.Swap(true) {
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		for since, name := range awaited.Range {
			if time.Since(*since.(*time.Time)) > patience {
				http.Error(w, fmt.Sprint("waiting for ", name), http.StatusServiceUnavailable)
				return
			}
		}
		_, _ = fmt.Fprintln(w, "ok") // its caller has gone
	})
	return mux
}
