// Package roles holds the tests and benchmarks that need an authority, a cloud
// and users together. Each role is a package below it: a state machine with no
// I/O, a libp2p driver, and the layout of its saved records.
package roles
