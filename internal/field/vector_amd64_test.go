package field

import "testing"

// onEachProcessor runs a test with all that this processor has, and then as older ones would.
func onEachProcessor(t *testing.T, test func(*testing.T)) {
	defer func(wide, mulx bool) { hasWide, hasMULX = wide, mulx }(hasWide, hasMULX)
	t.Run("this one", test)
	hasWide = false
	t.Run("no AVX-512", test)
	hasMULX = false
	t.Run("no MULX", test)
}
