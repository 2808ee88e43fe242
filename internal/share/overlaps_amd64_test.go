package share

import "testing"

// onEachProcessor runs a test with all that this processor has, and then as one without AVX-512 would.
func onEachProcessor(t *testing.T, test func(*testing.T)) {
	defer func(wide bool) { hasWideCount = wide }(hasWideCount)
	t.Run("this one", test)
	if hasWideCount {
		hasWideCount = false
		t.Run("no AVX-512", test)
	}
}
