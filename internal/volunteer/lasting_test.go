package volunteer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/volunteer"
	"github.com/soothsum/soothsum/wire"
)

// sendFirst gives and sends one reading of the meters, on a page that has none.
func (p *tab) sendFirst(selector, text string) {
	p.T.Helper()
	p.See("#answered", "0 of 3")
	p.typeIn(selector, text)
	p.Click("#send")
	p.seeFate(volunteer.Sent, "1 reading")
}

// stoppedCloud has a volunteer who has yet to join, and to whom the authority then offers nothing.
func (c *campaign) stoppedCloud(t *testing.T) {
	c.post(t, meters)
	p := c.open(t, c.link(t, ""), false)
	p.See("#answered", "0 of 3")
	c.stopCloud()
	p.lookUntil(`$('#stage').textContent.includes('switched off just now, but the task has not closed')`)
	p.typeIn("#item-0", "50")
	p.Click("#send")
	p.hear("#send-failure", "switched off just now")
	p.inspect("14-stopped")
	c.startCloud(t, nil)
	p.Click("#send")
	p.seeFate(volunteer.Sent, "1 reading")
}

// goOffline cuts off the page, and its service worker too, which the browser's own switch does not reach.
func (c *campaign) goOffline(p *tab, isOffline bool) {
	c.down.Store(isOffline)
	p.Call("Network.emulateNetworkConditions", fmt.Sprintf(`{"offline":%t,"latency":0,"downloadThroughput":-1,"uploadThroughput":-1}`, isOffline))
}

func (c *campaign) offline(t *testing.T) {
	defer c.down.Store(false)
	c.post(t, meters)
	p := c.open(t, c.link(t, ""), false)
	p.Call("Browser.setPermission", `{"permission":{"name":"persistent-storage"},"setting":"denied"}`)
	p.See("#answered", "0 of 3")
	p.Await(`navigator.serviceWorker.controller`)
	manifest := p.Run(`fetch($('link[rel=manifest]').href).then(answer => answer.json()).then(({start_url}) => start_url)`)
	if manifest != `"./"` {
		t.Errorf("an icon would open %s", manifest)
	}
	p.typeIn("#item-0", "50")
	p.hear("#storage", "has not promised to keep")
	p.Click("#send")
	p.seeFate(volunteer.Sent, "1 reading")

	c.goOffline(p, true)
	p.Visit(c.first.PageURL) // as the icon does
	p.hear("#alert", "You can carry on")
	p.Click("#withdraw")
	p.hear("#send-failure", "what you sent still counts")
	p.typeIn("#item-1", "60")
	p.hear("#state", "1 change is not sent")
	p.inspect("15-offline")
	c.goOffline(p, false)
	p.Await(`navigator.onLine`)
	p.Click("#send")
	p.seeFate(volunteer.Sent, "2 readings")
}

// suspendedTab stops a tab in the middle of a look, when it has the storage to itself.
func (c *campaign) suspendedTab(t *testing.T) {
	defer c.down.Store(false)
	c.post(t, meters)
	link := c.link(t, "")
	first := c.open(t, link, false)
	first.awaitLook(link)
	first.Await(`navigator.serviceWorker.controller`)
	c.down.Store(true)
	first.Run(fmt.Sprintf(`(async () => {
		do dispatchEvent(new Event('online'));
		while (!(await navigator.locks.query()).held.some(lock => lock.name === %q));
	})()`, must(wire.ParseInvites(link)).Folders()[0]))
	first.Call("Page.setWebLifecycleState", `{"state":"frozen"}`)
	c.down.Store(false)

	second := c.open(t, link, false)
	second.sendFirst("#item-0", "50")
	second.Close()

	first.Call("Page.setWebLifecycleState", `{"state":"active"}`)
	first.Call("Emulation.setFocusEmulationEnabled", `{"enabled":true}`) // which shows it again
	first.lookUntil(`$('#fates .sent') && !$('#alert').textContent`)

	outdone := first.Run(`import('./storage.js').then(async ({storage}) => {
		const tabs = [storage('trial'), storage('trial')], changes = [['key', Uint8Array.of(1)]];
		await Promise.all(tabs.map(tab => tab.load()));
		await tabs[1].save(changes);
		return tabs[0].save(changes).catch(error => error.message);
	})`)
	if !strings.Contains(outdone, "another tab") {
		t.Errorf("a save after another tab's gave %q", outdone)
	}
}

func (c *campaign) replacedLink(t *testing.T) {
	c.post(t, meters)
	link := must(c.first.Invite(t.Context(), soothsum.Invitation{Names: []string{"ann"}}))[0]
	lost := c.open(t, link, false)
	lost.sendFirst("#item-0", "50")

	fresh := c.open(t, must(c.first.Invite(t.Context(), soothsum.Invitation{Replace: "ann"}))[0], false)
	fresh.sendFirst("#item-1", "60")
	if uploads := c.uploads(t); len(uploads) != 1 {
		t.Errorf("the cloud holds %d uploads of one person", len(uploads))
	}
	fresh.Close()
	lost.Call("Page.bringToFront", "{}")
	lost.Reload()
	lost.hear("#refusal", "use your newer one")
	lost.Await(`$('#bar').hidden`)
	lost.inspect("16-replaced")
}
