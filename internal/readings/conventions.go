package readings

import "strings"

// conventions are what a file's rows have shown of how it is written. They
// outlast the rows, which a recurring task lets go of.
type conventions struct {
	order, mark string
	// clocked says that some time has had more than a date.
	clocked bool
}

// siblings gives the conventions that the files with some header agree on. One
// day's file may not show whether 03/04 is in March, when the others do.
type siblings func(c *columns) conventions

func siblingsOf(tables []*table) siblings {
	known := map[string]conventions{}
	return func(c *columns) conventions {
		header := strings.Join(c.names, cellSeparator)
		agreed, found := known[header]
		if found || len(tables) < 2 {
			return agreed
		}
		orders, marks := map[string]bool{}, map[string]bool{}
		for _, t := range tables {
			view := *t
			view.text = t.complete()
			if its, err := view.columns(c.needs); err == nil && strings.Join(its.names, cellSeparator) == header {
				view.dateOrder(its)
				view.decimalMark(its)
				orders[t.order], marks[t.mark] = true, true
			}
		}
		known[header] = conventions{order: theOnly(orders), mark: theOnly(marks)}
		return known[header]
	}
}

// theOnly is the one member that is not empty, if there is just one.
func theOnly(set map[string]bool) string {
	delete(set, "")
	for member := range set {
		if len(set) == 1 {
			return member
		}
	}
	return ""
}

// firsts are what the first rows of a scan say. Later rows must agree, in whichever file they are.
type firsts struct {
	// quantity is the folded name in a column of quantities, or nil.
	quantity *string
	// units has each quantity's, and words that of each column that could name quantities, by folded header.
	units, words map[string]string
}

func newFirsts() *firsts { return &firsts{units: map[string]string{}, words: map[string]string{}} }
