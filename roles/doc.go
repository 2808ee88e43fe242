// Package roles is what the roles share: a run, with its keys and its result. Each role is a
// package below it: a state machine with no I/O, a libp2p driver, and the layout of its saved records.
//
// These packages may change in any release. The stable API is the root package, soothsum.
package roles
