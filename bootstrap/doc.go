// Package bootstrap is how peers meet: it builds a libp2p host with limits
// that suit a crowd, finds peers through a private Kademlia DHT, reaches them
// directly or through a relay, and sets up gossip. A browser has no such host: it is a
// [Guest], which reaches every peer through one gateway.
//
// It may change in any release. The stable API is the root package, soothsum.
package bootstrap
