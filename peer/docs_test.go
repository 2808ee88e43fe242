//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	shellBlock = regexp.MustCompile("(?s)(<!-- not run -->\n)?```sh\n(.*?)```")
	codeBlock  = regexp.MustCompile("(?s)```.*?```")
	localLink  = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
)

// Each page's commands are run as one script, in a folder that has the examples.
func TestTheCommandsThatTheDocsShow(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the command")
	}
	for page, printed := range map[string][]string{
		"README.md":               {`soothsum +\d`},
		"docs/getting-started.md": {`Jetty Way,,,0,withheld`, `ok: truths.csv is the result`},
		"docs/air-quality.md":     {`has no GPS fix`, `outside PM2.5's range`, `the same command fetches it later`, `for PM2.5: 0\.0`, `,reference,PM2.5,`, `the task has had its last window`, `whole area.*,ok,temperature,2026-03-14T09:00:00\+01:00,`, `station 1 .*,reference,PM2.5,`, `the period's level`},
		"docs/shared-labels.md":   {`did you mean "invoice"`, `no two of them work together`, `doc-60,\w+,,0,own`, `(?s)and by the authority.*and by the authority`},
	} {
		t.Run(page, func(t *testing.T) {
			l := newLaptop(t)
			text, err := os.ReadFile("../" + page)
			if err != nil || os.CopyFS(l.path("examples"), os.DirFS("../examples")) != nil {
				t.Fatal("cannot copy the page and the examples: ", err)
			}
			script := "set -e; cd ~; trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
			for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
				if block[1] == "" {
					script += block[2]
				}
			}
			shell := l.under("bash", "-c", script).start()
			said := shell.succeeds()
			for _, want := range printed {
				if !regexp.MustCompile(want).MatchString(said) || strings.Contains(shell.stderr.String(), "peer: ") {
					t.Fatalf("wanted %q, and no error, in\n%s%s", want, said, &shell.stderr)
				}
			}
		})
	}
}

func TestTheDocsLinksLeadSomewhere(t *testing.T) {
	top, _ := filepath.Glob("../*.md")
	manual, _ := filepath.Glob("../docs/*.md")
	for _, page := range slices.Concat(top, manual) {
		for _, link := range localLink.FindAllStringSubmatch(prose(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(prose(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

// prose is a page without its code blocks, whose comments look like headings.
func prose(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}

// anchors names a page's headings as GitHub does.
func anchors(text string) (slugs []string) {
	for _, found := range heading.FindAllStringSubmatch(text, -1) {
		slugs = append(slugs, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return slugs
}
