package volunteer_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/volunteer"
	"github.com/soothsum/soothsum/task"
)

// onScreen is a condition that holds while the whole of an element is in sight, and not behind the bar.
func onScreen(selector string) string {
	return fmt.Sprintf(`(box => box.top >= 0 && box.bottom <= $('#bar').getBoundingClientRect().top)($(%q).getBoundingClientRect())`, selector)
}

func (c *campaign) manyItems(t *testing.T) {
	var photos []string
	file := "picture,bird,note\n"
	for i := range 400 {
		photos = append(photos, fmt.Sprintf("'photo %d'", i+1))
		if i < 123 {
			file += fmt.Sprintf("Photo %d,robin,%s\n", i+1, strings.Repeat("a long note ", 100)) // browsers store large values apart
		}
	}
	c.post(t, "name = 'garden birds'\nprotocol = 'mpc'\nlabels = ['robin', 'wren', 'blackbird']\nobjects = ["+strings.Join(photos, ",")+"]")
	p := c.open(t, c.link(t, ""), false)
	p.See("#answered", "0 of 400")
	p.inspect("12-items")
	p.pick("mine.csv", file)
	p.See("#file-list", "needs your help")
	p.inspect("12-items-column")
	p.set(".picked > label > [id^=column-object-]", "picture")
	p.set(".picked > label > [id^=column-value-]", "bird")
	p.See("#answered", "123 of 400")
	p.See("#note-0", "From mine.csv")
	p.Click("#send")
	p.seeFate(volunteer.Sent, "123 answers")

	// An answer on the page takes the place of the file's, and so does a skip.
	p.Click("#item-0-1")
	p.seeValues("#sending", "photo 1wren")
	p.See(".left-out", "replaced by your own answer")
	p.Click("#skip-1")
	p.hear("#state", "2 changes are not sent")
	p.See("#answered", "122 of 400")
	p.Click("#item-1-2")
	p.seeValues("#sending", "photo 2blackbird")

	p.Click("#later")
	p.See("#item-list", "photo 11")
	p.Await(onScreen(".item:first-child") + ` && $('#state').getBoundingClientRect().bottom <= innerHeight`)
	p.inspect("12-items-next")
	p.Reload()
	p.hear("#page", "121 to 130")
	p.Await(onScreen(".item:nth-child(4)"))
	p.hear("#state", "2 changes are not sent")
	p.inspect("12-items-reopened")
}

const meters = `
name = "noise in town"
protocol = "mpc"
unit = "dB"
range = [10, 130]
objects = ["Market Square", "Station", "Park"]
`

func (c *campaign) numbers(t *testing.T) {
	opened := time.Now().UTC()
	results := c.post(t, meters+"expected_users = 6\njoin_deadline = '90m'")
	link, idle := c.link(t, ""), c.open(t, c.link(t, ""), false)
	idle.See("#answered", "0 of 3")
	idle.typeIn("#item-0", "50")
	idle.seeFate(volunteer.NotSent, "1 reading")

	p := c.open(t, link, false)
	p.hear("#deadline", "Send by")
	// The run opened between those two times, which are seconds apart.
	if shown := p.Run(`$('#deadline').textContent`); !strings.Contains(shown, opened.Add(90*time.Minute).Format("15:04")) &&
		!strings.Contains(shown, opened.Add(91*time.Minute).Format("15:04")) {
		t.Errorf("a run that opened at %v says %s", opened, shown)
	}
	p.typeIn("#item-2", "1,234")
	p.See("#note-2", "could mean two things")
	p.hear("#state", "Park is left out")
	p.typeIn("#item-1", "70")
	p.Close() // with the focus still in the field

	p = c.open(t, link, false)
	p.Await(`$('#item-1')?.value === '70'`)
	p.inspect("13-numbers")
	p.typeIn("#item-0", "12,5")
	p.Click("#send")
	p.hear("#state", "Sent.")
	p.seeValues("#sending", "Market Square12.5")

	c.crowd(t, 5, func(k int) task.Rows {
		return task.Rows{{Object: "Market Square", Value: 11 + float64(k)}, {Object: "Station", Value: 68 + float64(k)}}
	})
	for range results { // until the cloud has gone
	}
	p.lookUntil(`!$('#results').hidden`)
	p.See("#result tbody tr", "Market Square12.5")
	p.seeFate(volunteer.Counted, "2 readings")
	p.inspect("13-numbers-result")

	idle.Call("Page.bringToFront", "{}")
	idle.Reload()
	idle.seeFate(volunteer.Missed, "1 reading")
	idle.hear("#stage", "has closed")
}
