package textfile

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// Typesetting names what a word processor or a web page put in place of a plain
// character, at a line and a column that count from 1. A parser may show only its first byte.
func Typesetting(text []byte, line, column int) string {
	rest := bytes.SplitN(text, []byte("\n"), line+1)[line-1]
	switch found, _ := utf8.DecodeRune(rest[min(column-1, len(rest)):]); {
	case found < utf8.RuneSelf:
	case unicode.Is(unicode.Quotation_Mark, found):
		return fmt.Sprintf(`%c is a curly quote: type a plain " in its place`, found)
	case unicode.IsSpace(found):
		return fmt.Sprintf("there is a no-break space or the like, %U: type a plain space in its place", found)
	}
	return ""
}
