package wording

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/soothsum/soothsum/internal/remedy"
)

// Error is an error's text, with the advice for each of its remedies.
func Error(err error) string {
	text := err.Error()
	for _, r := range remedy.All(err) {
		text = Advised(text, r)
	}
	return text
}

// Advised adds a remedy's advice to a line, if there is any.
func Advised(line string, r remedy.Remedy) string {
	advice := Advice(r)
	if advice == "" {
		return line
	}
	return line + "; " + advice
}

// Advice says how to apply a remedy with the command's flags. It is empty for no remedy, and for a setting that only a
// later version knows. It is also empty for a file's setting, which [Flag] has spelt in the message itself.
func Advice(r remedy.Remedy) string {
	switch r.Setting {
	case remedy.Abandon:
		switch r.Value {
		case remedy.Takeover:
			return "if the newest copy is lost, start this one once with --abandon"
		case remedy.Finished:
			return "--abandon starts a new run"
		}
		return "--abandon gives the unfinished run up"
	case remedy.AllowRerun:
		return "the authority's operator can pass --allow-rerun " + shellWord(cmp.Or(r.Value, "CODE"))
	case remedy.MaxMemory:
		return "the authority's operator can pass --max-memory " + shellWord(r.Value)
	case remedy.MinUsers:
		return "--min-users " + shellWord(r.Value) + " would accept that"
	case remedy.MinObservers:
		return "--min-observers " + shellWord(r.Value) + " would accept that"
	case remedy.Kind:
		return "for labels, pass --kind " + shellWord(r.Value)
	}
	return fixedAdvice[r.Setting]
}

// fixedAdvice is for the settings whose advice needs no value.
var fixedAdvice = map[remedy.Setting]string{
	remedy.AdmitFrom:    "the authority's operator can pass --admit-from",
	remedy.AllowExact:   "--allow-exact would accept that",
	remedy.AllowReuse:   "--allow-reuse gives the readings anyway",
	remedy.AllowRevises: "--allow-revises would accept that, on every authority",
	remedy.Dir:          "name the folder with --dir",
	remedy.Home:         "--home LAT,LON says where that is, and --home none is for a site that may be seen",
	remedy.Invite:       "pass an --invite for each of the task's authorities, and no other",
	remedy.InviteRole:   "`peer invite --cloud` makes a cloud's, and `peer invite` a user's",
	remedy.Join:         "pick one with --join",
	remedy.Listen:       "choose the address with --listen",
	remedy.NoWait:       "leave --no-wait out",
	remedy.Page:         "start the authority with --http and --partner",
	remedy.PageURL:      "--url gives the address at which browsers reach the page that --http serves",
	remedy.Partner:      "name the second authority with --partner",
	remedy.Relay:        "start a bootstrap node with --authority, or the authority with no --bootstrap",
	remedy.Seed:         "leave --testnet-seed out",
	remedy.Task:         "give the task file with --task",
	remedy.TaskWait:     "see --task-wait",
	remedy.Wait:         "see --wait",
}

// Flag spells a file's setting, and its value, for the command line.
func Flag(r remedy.Remedy) string { return "--" + string(r.Setting) + " " + shellWord(r.Value) }

// shellWord makes a value safe to print, and to paste into a shell. It may come from a file or from another peer.
func shellWord(value string) string {
	value = strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, value)
	if !strings.ContainsAny(value, " \"'`$\\()[]{}<>*?|&;#~!") {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}
