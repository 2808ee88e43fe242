package results

import (
	"regexp"
	"strconv"
	"strings"
)

// asText stops a spreadsheet from running a name as a formula. In much of the
// world a spreadsheet splits CSV at semicolons, so a cell can begin after one too.
func asText(name string) string {
	if name == "" || !strings.ContainsAny(name[:1], formulaSigns+`'"`) && !strings.Contains(name, ";") { // nearly always
		return name
	}
	if _, err := strconv.ParseFloat(name, 64); err == nil && !strings.ContainsAny(name, "iInNxX_") { // Go also reads -inf
		return name
	}
	return formula.ReplaceAllString(name, "$1'$2")
}

// fromText reverses [asText].
func fromText(cell string) string {
	if !strings.Contains(cell, "'") {
		return cell
	}
	if name := escapedFormula.ReplaceAllString(cell, "$1$2"); asText(name) == cell {
		return name
	}
	return cell
}

const (
	formulaSigns = "=+@-"
	// A spreadsheet may skip spaces and double quotes. Looking past single ones
	// keeps the name '=a apart from the escaped =a.
	formulaStart = `(['" ]*[` + formulaSigns + `])`
)

var (
	formula        = regexp.MustCompile(`(^|;)` + formulaStart)
	escapedFormula = regexp.MustCompile(`(^|;)'` + formulaStart)
)
