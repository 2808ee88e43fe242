package rows

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/readings/cells"
	"github.com/soothsum/soothsum/internal/readings/units"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/task"
)

// kindCheck keeps rows of different kinds from counting as one. It watches the columns that have no role, and refuses
// a file where one shows that rows differ in what they are, or in whether they are valid. The owner then picks rows.
type kindCheck struct {
	*columns
	seen *kindsSeen

	flags []flagColumn
	// sources have a header that says what a row comes from, such as sensor_id.
	sources []int
	// ids are named just that. They are the rows' own, unless they recur.
	ids []int
	// others are watched only where the values' own header does not say what they are.
	others []int
	// named are both sorts, in that case. They must not hold quantities' names.
	named []wordColumn
	// moments are the columns of a row's time. atOnce has the others' words for each reading at each time and place.
	moments []int
	atOnce  map[uint64][]string
	// lastWords saves memory, since rows in a run have the same words.
	lastWords, words []string
}

type wordColumn struct {
	column int
	// key is its own in [kindsSeen.firsts], and last the latest word that has passed.
	key, last string
}

// kindsSeen is what earlier rows have shown. Its zero value is ready.
type kindsSeen struct {
	// firsts has each column's first word, by its header.
	firsts map[string]sighting
	// sources has the source of each user's readings of a quantity and an object.
	sources map[sourceKey]source
	// stations has the place of each source, and occupied those places, where there are several.
	stations map[station]position
	occupied map[stationPlace]bool
}

// A sighting is a word, with where it was first seen.
type sighting struct {
	word, file string
	line       int
}

type (
	sourceKey uint64
	position  struct{ lat, lon float64 }
	station   struct {
		key  sourceKey
		word string
	}
	stationPlace struct {
		key sourceKey
		position
	}
	source struct {
		sighting
		position
		moved, several bool
		// recurs says that some id has been seen twice, and last is the latest.
		recurs bool
		last   string
	}
)

func (s *kindsSeen) first(header string, now sighting) sighting {
	first, seen := s.firsts[header]
	if seen {
		return first
	}
	if s.firsts == nil {
		s.firsts = map[string]sighting{}
	}
	now.word = strings.Clone(now.word)
	s.firsts[header] = now
	return now
}

var (
	sourceHeader = regexp.MustCompile(`^((sensor|entity|device|probe|instrument|channel|kanal|series|field|property|` +
		`observedproperty|attribute|indicator|measure|measurement|parameter|param|variable|pollutant|metric|` +
		`characteristic|analyte|species|element|phenomenon|statistic|datastream|topic|question|mode|kind|type|name)` +
		`(name|type|id|code|no|nr|number|key|index|class)?|(record|row|data|sample|reading|value|event|message)type|` +
		`friendlyname|model|serial(no|nr|number)?|mac(address)?)$`)
	// These say where a reading is from. On a map its position says that, and a street's name does no harm.
	siteHeader    = regexp.MustCompile(`^(location|room|site|station|object|item)(name|id|code)?$`)
	noteHeader    = regexp.MustCompile(`note|notiz|comment|remark`)
	genericHeader = regexp.MustCompile(`^(value|val|state|reading|result|measurement|data|mean|amount|(mess)?wert|y)$`)
	quantityWord  = regexp.MustCompile(`(?i)(?:^|[^\pL\d])(temp(?:eratur|erature)?|ta|hum(?:idity)?|rh|pressure|` +
		`pm ?\d+(?:[._]\d)?|no2|co2|so2|o3|noise|voltage|height|weight)(?:$|\PL)`)
)

// quantityIn finds the name of a well-known quantity in a text.
func quantityIn(text string) string {
	if found := quantityWord.FindStringSubmatch(text); found != nil {
		name := names.Fold(found[1])
		return cmp.Or(quantitySynonyms[name], name)
	}
	return ""
}

func newKindCheck(c *columns, zoneColumn int, seen *kindsSeen) *kindCheck {
	k := &kindCheck{columns: c, seen: seen, atOnce: map[uint64][]string{}}
	k.moments = slices.Concat(c.matches("date"), c.matches("time"))
	used := slices.Concat(c.used(), k.moments, []int{zoneColumn, c.arrival()})
	if !c.isNamedByRows() { // the owner has picked the values' column, and the quantities' is then unused
		used = slices.DeleteFunc(used, func(column int) bool { return column == c.quantity })
	}
	var unused []int
	for column := range cells.Filled(c.names) {
		if !slices.Contains(used, column) && !c.isFiltered(column) && !slices.Contains(c.export.harmless, c.called(column)) {
			unused = append(unused, column)
		}
	}
	k.flags = c.flagColumns(unused)
	if quantity, chosen := c.chosen["quantity"]; chosen && quantity == "" { // the owner says that no column tells
		return k
	}
	unnamed := c.valuesAreUnnamed()
	for _, column := range unused {
		switch {
		case c.isSource(column):
			k.sources = append(k.sources, column)
		case c.folded[column] == "id" && !c.export.isOfLabels:
			k.ids = append(k.ids, column)
			continue
		case unnamed && (c.needs.Time || !noteHeader.MatchString(c.folded[column])):
			k.others = append(k.others, column)
		default:
			continue
		}
		if unnamed {
			k.named = append(k.named, wordColumn{column: column, key: "words\n" + c.called(column)})
		}
	}
	return k
}

// isNamedByRows reports whether a column gives each row's quantity.
func (c *columns) isNamedByRows() bool { return c.quantity != absent && c.values[0].quantity == "" }

// valuesAreUnnamed is true where nothing in the file says what its values are, as with one column named "state".
func (c *columns) valuesAreUnnamed() bool {
	v := c.values[0]
	if len(c.values) > 1 || v.user != "" || c.isNamedByRows() || c.export.isOfLabels {
		return false
	}
	return v.quantity == "" || genericHeader.MatchString(units.Bare(c.names[v.column]))
}

func (c *columns) isSource(column int) bool {
	headers := []string{c.folded[column], names.Fold(c.withParent(column))}
	switch {
	case column == c.quantity:
		return true
	case c.folded[column] == "name" && c.file.Fields != nil && c.file.Fields.Points: // a place's
		return false
	case !c.needs.Place && slices.ContainsFunc(headers, siteHeader.MatchString):
		return true
	}
	return slices.ContainsFunc(headers, sourceHeader.MatchString)
}

func (k *kindCheck) sighting(word string, line int) sighting {
	return sighting{word, k.file.Path, line}
}

func (k *kindCheck) where(s sighting) string {
	if s.file == k.file.Path {
		return fmt.Sprintf("line %d", s.line)
	}
	return task.Omission{File: s.file}.Place(s.line)
}

// isIdle reports whether the file has no column to watch.
func (k *kindCheck) isIdle() bool {
	return k.flags == nil && k.sources == nil && k.ids == nil && !k.wantsOneQuantity()
}

var hashSeed = maphash.MakeSeed()

func hashOf(texts ...string) (hash uint64) {
	for _, text := range texts {
		hash = 31*hash + maphash.String(hashSeed, text)
	}
	return hash
}

// check is given each reading that has a value, with its record.
func (k *kindCheck) check(r cells.Record, row *Row) error {
	if err := k.checkLasting(r, row); err != nil {
		return err
	}
	return k.checkAtOnce(r, row)
}

// checkLasting makes the checks that compare a row with all that came before it. Their memory does not grow with a log.
func (k *kindCheck) checkLasting(r cells.Record, row *Row) error {
	if err := k.checkValidity(r); err != nil {
		return err
	}
	if err := k.checkOneQuantity(r); err != nil {
		return err
	}
	for _, column := range k.sources {
		if err := k.checkSource(r, row, column); err != nil {
			return err
		}
	}
	for _, column := range k.ids {
		if err := k.checkID(r, row, column); err != nil {
			return err
		}
	}
	return k.checkQuantityWords(r)
}

// subjectOf is the same for a user's readings of one quantity and object.
func (k *kindCheck) subjectOf(row *Row) uint64 {
	if k.needs.Object {
		return hashOf(row.User, row.Quantity, row.Object)
	}
	return hashOf(row.User, row.Quantity)
}

func (k *kindCheck) wantsOneQuantity() bool {
	return k.isNamedByRows() && len(k.needs.Quantities) == 1 && k.needs.Quantities[0].Name == "" &&
		!k.isFiltered(k.quantity)
}

// checkOneQuantity is for a task whose only quantity has no name, and so would match any.
func (k *kindCheck) checkOneQuantity(r cells.Record) error {
	if !k.wantsOneQuantity() {
		return nil
	}
	word := cellAt(r.Cells, k.quantity)
	first := k.seen.first("", k.sighting(word, r.Line))
	if first.word == word || units.Bare(first.word) == units.Bare(word) {
		return nil
	}
	name := k.called(k.quantity)
	return remedy.Errorf("the column %q tells several quantities apart, and the task has only one: "+
		"pick it with %s, or %s", name,
		k.advise(remedy.Where, name+"=VALUE"), k.advise(remedy.Quantity, "NAME"))
}

// checkSource lets a user's readings of one quantity and object have only one source. On a map there can be several,
// if they are stations: each stays in a place of its own.
func (k *kindCheck) checkSource(r cells.Record, row *Row, column int) error {
	word := r.Cells[column]
	if Missing(word) || k.isKnownKind(column, word) {
		return nil
	}
	var here position
	if k.needs.Place && k.lat != absent && HasFix(row.Lat, row.Lon) {
		here = position{row.Lat, row.Lon}
	}
	key := sourceKey(k.subjectOf(row) ^ hashOf(k.called(column)))
	first, mixed := k.seen.addSource(key, k.sighting(word, r.Line), here)
	if mixed {
		return k.askWhichKind(column, first)
	}
	isNew := first.line == r.Line && first.file == k.file.Path
	if isNew && (column == k.quantity || k.valuesAreUnnamed()) && k.namesAnother(word, row) {
		return k.askToPick(column, "seems to name another quantity than the task's")
	}
	return nil
}

// namesAnother compares a word with the quantity that a row would count as, if both are well known.
func (k *kindCheck) namesAnother(word string, row *Row) bool {
	wanted := row.Quantity
	if wanted == "" && len(k.needs.Quantities) == 1 {
		wanted = k.needs.Quantities[0].Name
	}
	named, wanted := quantityIn(word), quantityIn(wanted)
	return named != "" && wanted != "" && named != wanted
}

// checkID finds a receiver's log of several sensors, each of which has its id on many rows.
func (k *kindCheck) checkID(r cells.Record, row *Row, column int) error {
	word := r.Cells[column]
	if k.needs.Place && k.lat != absent { // they may be stations
		return nil
	}
	key := sourceKey(k.subjectOf(row) ^ hashOf(k.called(column)))
	known, seen := k.seen.sources[key]
	if !seen {
		k.seen.addSource(key, k.sighting(word, r.Line), position{})
		return nil
	}
	known.several = known.several || word != known.word
	known.recurs = known.recurs || word == known.word || word == known.last
	known.last = word
	k.seen.sources[key] = known
	if known.several && known.recurs {
		return k.askWhichKind(column, known.sighting)
	}
	return nil
}

// isKnownKind is true of "number" and "label" in the column of kinds, since those are honoured.
func (k *kindCheck) isKnownKind(column int, word string) bool {
	return column == k.kind && (strings.EqualFold(word, task.Number) || strings.EqualFold(word, task.Label))
}

func (s *kindsSeen) addSource(key sourceKey, now sighting, here position) (first sighting, mixed bool) {
	known, seen := s.sources[key]
	if !seen {
		if s.sources == nil {
			s.sources, s.stations, s.occupied = map[sourceKey]source{}, map[station]position{}, map[stationPlace]bool{}
		}
		now.word = strings.Clone(now.word)
		s.sources[key] = source{sighting: now, position: here}
		return now, false
	}
	before := known
	if strings.EqualFold(now.word, known.word) {
		known.moved = known.moved || here != known.position
	} else {
		known.several = true
		mixed = !s.addStation(key, now.word, here) || here == known.position
	}
	if known != before {
		s.sources[key] = known
	}
	return known.sighting, mixed || known.several && known.moved
}

// addStation reports whether a source has a place of its own, and has stayed there.
func (s *kindsSeen) addStation(key sourceKey, word string, here position) bool {
	place, seen := s.stations[station{key, word}]
	if seen || s.occupied[stationPlace{key, here}] {
		return seen && place == here
	}
	s.stations[station{key, strings.Clone(word)}] = here
	s.occupied[stationPlace{key, here}] = true
	return true
}

// checkQuantityWords finds a column with two different words, which name quantities.
func (k *kindCheck) checkQuantityWords(r cells.Record) error {
	for i := range k.named {
		n := &k.named[i]
		word := wordIn(r.Cells[n.column])
		if word == "" || word == n.last || k.isKnownKind(n.column, word) {
			continue
		}
		first := k.seen.first(n.key, k.sighting(word, r.Line))
		if k.areTwoQuantities(first.word, word) {
			return k.askWhichKind(n.column, first)
		}
		n.last = word
	}
	return nil
}

// areTwoQuantities is true if one word is a quantity's name, or if each has another's in it, as in shed_pm25.
func (k *kindCheck) areTwoQuantities(one, other string) bool {
	if strings.EqualFold(one, other) {
		return false
	}
	isTasks := func(q task.Quantity) bool { return strings.EqualFold(q.Name, one) || strings.EqualFold(q.Name, other) }
	if slices.ContainsFunc(k.needs.Quantities, isTasks) {
		return true
	}
	if !k.needs.inferring() && !k.needs.Has(task.Number) {
		return false
	}
	inOne, inOther := quantityIn(one), quantityIn(other)
	isName := func(word, found string) bool { return found != "" && len(names.Words(word)) == 1 }
	isPhrase := strings.Count(one, " ") > 2 || strings.Count(other, " ") > 2
	return isName(one, inOne) || isName(other, inOther) || inOne != "" && inOther != "" && inOne != inOther && !isPhrase
}

// checkAtOnce finds two readings, of one time and place, that only a word in some other column tells apart.
func (k *kindCheck) checkAtOnce(r cells.Record, row *Row) error {
	// A label that is given again is a correction, whatever else differs.
	if !k.needs.Time && k.folded[k.values[0].column] == task.Label {
		return nil
	}
	if !slices.ContainsFunc(k.others, func(column int) bool { return wordIn(r.Cells[column]) != "" }) {
		return nil
	}
	key := k.subjectOf(row) + hashOf(cellAt(r.Cells, k.lat), cellAt(r.Cells, k.lon))
	for _, column := range k.moments {
		key = 31*key + hashOf(r.Cells[column])
	}
	k.words = cells.Pad(append(k.words[:0], k.atOnce[key]...), len(k.others))
	for i, column := range k.others {
		switch word := wordIn(r.Cells[column]); {
		case k.words[i] == "":
			k.words[i] = word
		case word != "" && !strings.EqualFold(word, k.words[i]):
			return k.askWhichAtOnce(column)
		}
	}
	if !slices.Equal(k.words, k.lastWords) {
		k.lastWords = slices.Clone(k.words)
	}
	k.atOnce[key] = k.lastWords
	return nil
}

func (k *kindCheck) askWhichAtOnce(column int) error {
	err := k.askToPick(column, "differs from an earlier row's of the same object, time and place, "+
		"so they may be of different things")
	if k.moments != nil {
		return err
	}
	return remedy.Errorf("%w; if the rows have times, pick their column with %s",
		err, k.advise(remedy.Column, "time=NAME"))
}

func (k *kindCheck) askWhichKind(column int, first sighting) error {
	err := k.askToPick(column, fmt.Sprintf("may say what a row is, and differs from %s", k.where(first)))
	if len(k.needs.Quantities) == 1 || !k.valuesAreUnnamed() {
		return err
	}
	return remedy.Errorf("%w; if it names each row's quantity, say %s",
		err, k.advise(remedy.Column, "quantity="+k.called(column)))
}

func wordIn(cell string) string {
	if startsLikeNumber(cell) || Missing(cell) {
		return ""
	}
	return cell
}
