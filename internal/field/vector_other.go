//go:build !amd64

package field

func addProducts(sums, a, b []Element)                     { plainAddProducts(sums, a, b) }
func addMultiple(sum, a []Element, k Element, b []Element) { plainAddMultiple(sum, a, k, b) }
func dot(a, b []Element) Element                           { return plainDot(a, b) }
