package soothsum

import "github.com/soothsum/soothsum/internal/remedy"

// A Remedy is a setting that would mend an error, and the value to give it if that is known. The setting is a name such
// as "allow-reuse" or "date-order". docs/library-reference.md lists the names, with the field
// that each stands for.
type Remedy = remedy.Remedy

// Remedies lists the settings that could mend an error, the likeliest first.
func Remedies(err error) []Remedy { return remedy.All(err) }
