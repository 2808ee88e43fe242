package page

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// plain has what a keyboard gives for the marks and letters that Unicode does not take apart.
var plain = strings.NewReplacer(
	"‘", "'", "’", "'", "‚", "'", "ʼ", "'", "`", "'", "“", `"`, "”", `"`, "„", `"`, "‐", "-", "–", "-", "—", "-",
	"ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ı", "i", "ς", "σ",
)

// fold is a text as it is searched: in lower case, with no accents, and with straight quotes.
func fold(text string) string {
	return plain.Replace(strings.Map(func(r rune) rune {
		if r >= 0x300 && r <= 0x36f { // the combining marks of other scripts are parts of letters
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(text)))
}
