package task

import (
	"strings"
	"time"
)

// A catalogue numbers a valid task's objects: by quantity, then by bucket of
// time, then by site. A site is a listed name or a map cell. Objects that are
// not listed are named when they are asked for, and never stored.
type catalogue struct {
	blocks  []Block
	grid    *grid // nil with no map
	span    *span // nil with no time
	objects int
}

// Block is one quantity's objects.
type Block struct {
	Quantity
	First, Sites int

	index, objects int
}

// Object numbers the block's object at a site in a bucket.
func (b *Block) Object(bucket, site int) int { return b.First + bucket*b.Sites + site }

func (t *Task) catalogue() *catalogue {
	c := &catalogue{grid: t.Map.grid()}
	c.span, _ = t.Time.span() // a task's check reports this
	for _, q := range t.Measured() {
		b := Block{Quantity: q, index: len(c.blocks), First: c.objects, Sites: max(1, len(q.Objects))}
		if c.grid != nil {
			b.Sites = c.grid.cells()
		}
		b.objects = b.Sites * c.buckets()
		c.blocks, c.objects = append(c.blocks, b), c.objects+b.objects
	}
	return c
}

func (c *catalogue) buckets() int {
	if c.span == nil {
		return 1
	}
	return c.span.buckets
}

// object is where one lies in the catalogue.
type object struct {
	*Block
	site, bucket int
}

func (o object) number() int { return o.Object(o.bucket, o.site) }

func (c *catalogue) object(number int) object {
	b := &c.blocks[0]
	for q := 1; number >= b.First+b.objects; q++ {
		b = &c.blocks[q]
	}
	return object{b, (number - b.First) % b.Sites, (number - b.First) / b.Sites}
}

// time is when the object's bucket starts, or empty.
func (c *catalogue) time(o object) string {
	if c.span == nil {
		return ""
	}
	return c.span.edge(o.bucket).Format(time.RFC3339Nano)
}

// name is the listed name, or else says where and when the object is.
func (c *catalogue) name(o object) string {
	switch {
	case len(o.Objects) > 0:
		return o.Objects[o.site]
	case c.grid != nil:
		return strings.TrimSpace(c.grid.name(o.site) + " " + c.time(o))
	}
	return c.time(o)
}
