package wire

import "crypto/sha256"

// maxGossipedBytes is the most that rides in an announcement. Gossip costs
// about four times what a stream does for each byte.
const maxGossipedBytes = 4 << 10

// MaxAnnouncement caps any message from a cloud, not counting its payload.
const MaxAnnouncement = maxGossipedBytes + SmallMessage // a receipt is smaller

// Announce names a round's encoded estimates, and carries them if it can.
func Announce(run RunID, round int, estimates []byte) *Announcement {
	digest := sha256.Sum256(estimates)
	announcement := &Announcement{Run: run[:], Round: uint32(round), Digest: digest[:]}
	if len(estimates) <= maxGossipedBytes {
		announcement.Estimates = estimates
	}
	return announcement
}
