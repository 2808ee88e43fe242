// Package firefox lets a test drive a real Firefox, over WebDriver BiDi.
package firefox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/soothsum/soothsum/internal/transcript"
)

// preferences send every request but those to loopback to a proxy, whose port they need, and let none go round it.
const preferences = `
user_pref("network.proxy.type", 1);
user_pref("network.proxy.http", "127.0.0.1");
user_pref("network.proxy.http_port", %[1]s);
user_pref("network.proxy.ssl", "127.0.0.1");
user_pref("network.proxy.ssl_port", %[1]s);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.proxy.failover_direct", false);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("media.peerconnection.enabled", false);
user_pref("geo.provider.use_geoclue", false);
user_pref("geo.provider.network.url", "");
`

// A Browser is a headless Firefox that reaches only loopback. Any uncaught exception in a page fails its test.
type Browser struct {
	t      testing.TB
	socket *websocket.Conn
	lastID int
}

// Start runs a browser with an empty profile until the test ends.
func Start(t testing.TB) *Browser {
	t.Helper()
	program, err := exec.LookPath("firefox-esr")
	if err != nil {
		program, err = exec.LookPath("firefox")
	}
	check(t, err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(proxy.Close)
	address, err := url.Parse(proxy.URL)
	check(t, err)
	profile := t.TempDir()
	check(t, os.WriteFile(filepath.Join(profile, "user.js"), fmt.Appendf(nil, preferences, address.Port()), 0o600))

	var said transcript.Transcript
	command := exec.Command(program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0", "about:blank")
	command.Env = append(os.Environ(), "HOME="+profile, "MOZ_CRASHREPORTER_DISABLE=1")
	command.Stderr, command.WaitDelay = &said, 5*time.Second
	check(t, command.Start())
	t.Cleanup(func() {
		defer time.AfterFunc(15*time.Second, func() { _ = command.Process.Kill() }).Stop()
		_ = command.Wait()
	})
	socket, _, err := new(websocket.Dialer).Dial(said.Await(t, `BiDi listening on (ws://\S+)\n`)+"/session", nil)
	check(t, err)
	b := &Browser{t: t, socket: socket}
	t.Cleanup(func() {
		b.send("browser.close", fields{})
		_, _, _ = socket.ReadMessage() // it must not be hung up on before it has read that
		_ = socket.Close()
	})
	b.call(t, "session.new", fields{"capabilities": fields{}})
	b.call(t, "session.subscribe", fields{"events": []string{"log.entryAdded"}})
	return b
}

type fields = map[string]any

// A message is a reply or an event, with the fields that the tests read.
type message struct {
	ID             int
	Error, Message string
	Params         struct{ Level, Text string }
	Result         struct {
		Context          string
		Data             []byte
		Result           remoteValue
		ExceptionDetails struct{ Text string }
	}
}

type remoteValue struct {
	Value    json.RawMessage
	SharedID string
}

func (b *Browser) send(method string, params fields) {
	b.lastID++
	check(b.t, b.socket.WriteJSON(fields{"id": b.lastID, "method": method, "params": params}))
}

func (b *Browser) call(t testing.TB, method string, params fields) message {
	t.Helper()
	b.send(method, params)
	for {
		var m message
		check(t, b.socket.SetReadDeadline(time.Now().Add(2*time.Minute)))
		check(t, b.socket.ReadJSON(&m))
		if m.Params.Level == "error" {
			t.Errorf("the page logged: %s", m.Params.Text)
		}
		if m.ID != b.lastID {
			continue
		}
		if failure := cmp.Or(strings.TrimSpace(m.Error+" "+m.Message), m.Result.ExceptionDetails.Text); failure != "" {
			t.Fatalf("%s: %s", method, failure)
		}
		return m
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("firefox: %v", err)
	}
}
