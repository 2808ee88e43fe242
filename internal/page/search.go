package page

import (
	"strings"

	"github.com/soothsum/soothsum/task"
)

const mostWords = 8

// A match is how well an object answers a search.
type match uint8

const (
	noMatch    match = iota
	partly           // it has every word somewhere
	sameAnswer       // its label or its band is the search
	sameName
)

// A wordSet has a bit for each word of a search that is in a text. It has wholly if the text is the search.
type wordSet uint16

const wholly wordSet = 1 << mostWords

func wordsIn(text string, words []string) (found wordSet) {
	for i, word := range words {
		if strings.Contains(text, word) {
			found |= 1 << i
		}
	}
	if found == everyWord(words) && text == strings.Join(words, " ") {
		found |= wholly
	}
	return found
}

func everyWord(words []string) wordSet { return 1<<len(words) - 1 }

// wordsInEach does not ask for the texts unless there is something to look for.
func wordsInEach(count int, texts func() []string, words []string) []wordSet {
	found := make([]wordSet, count)
	if len(words) > 0 {
		for i, text := range texts() {
			found[i] = wordsIn(text, words)
		}
	}
	return found
}

// filter looks for every word in each object's name, time, quantity, label, band and status.
// Each of those is searched once, however many objects share it.
func (v *view) filter(onlyBlock, onlyBucket int, words []string) []match {
	matches := make([]match, len(v.Result.Truths))
	inTime := wordsInEach(v.layout.Buckets, v.times, words)
	var inStatus [task.StatusDisputed + 1]wordSet
	for status := range inStatus {
		inStatus[status] = wordsIn(v.Result.StatusName(task.Status(status)), words)
	}
	for i, b := range v.layout.Blocks {
		if onlyBlock != every && i != onlyBlock {
			continue
		}
		inQuantity, inSite := wordsIn(fold(b.Name), words), wordsInEach(b.Sites, v.sites[i], words)
		inLabel := wordsInEach(len(b.Labels), folded(len(b.Labels), func(l int) string { return b.Labels[l] }), words)
		inBand := wordsInEach(len(b.Bands), folded(len(b.Bands), func(n int) string { return b.Bands[n].Name }), words)
		for bucket := range v.layout.Buckets {
			if onlyBucket != every && bucket != onlyBucket {
				continue
			}
			for site, t := range v.truthsOf(&b, bucket) {
				var inAnswer wordSet
				if b.Kind == task.Label && t.Status != task.StatusWithheld {
					inAnswer = inLabel[int(t.Value)]
				}
				if b.Bands != nil && t.Status != task.StatusWithheld {
					inAnswer = inBand[int(band(&b, t))]
				}
				elsewhere := inQuantity | inTime[bucket] | inStatus[t.Status]
				matches[b.Object(bucket, site)] = matchOf(inSite[site], inAnswer, elsewhere, words)
			}
		}
	}
	return matches
}

func matchOf(inName, inAnswer, elsewhere wordSet, words []string) match {
	switch {
	case inName&wholly != 0:
		return sameName
	case inAnswer&wholly != 0:
		return sameAnswer
	case (inName|inAnswer|elsewhere)&^wholly == everyWord(words):
		return partly
	}
	return noMatch
}
