//go:build !amd64

package share

import "testing"

func onEachProcessor(t *testing.T, test func(*testing.T)) { test(t) }
