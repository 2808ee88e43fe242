package volunteer_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/rehearsal"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T { check(err); return value }

var loopback = soothsum.Addresses{Listen: []string{"/ip4/127.0.0.1/tcp/0"}}

// A campaign is two authorities. A browser can reach only the first one's page, through a proxy with a certificate.
type campaign struct {
	*browser
	first, second *soothsum.Authority
	firstAddress  string
	// cloud is the latest, and stopCloud returns once it has stopped.
	cloud       *soothsum.Cloud
	stopCloud   func()
	certificate tls.Certificate
	// cutUpload has the proxy go down in the middle of the next upload.
	cutUpload, down atomic.Bool
	// downloaded counts the bytes of the files that the proxy has passed on.
	downloaded atomic.Int64
}

func newCampaign(t testing.TB) *campaign { return campaignIn(t, t.TempDir(), t.TempDir()) }

// campaignIn has its authorities in these folders.
func campaignIn(t testing.TB, firstDir, secondDir string) *campaign {
	if testing.Short() {
		t.Skip("it runs whole peers")
	}
	lax := task.Floors{MinUsers: 2, MinObservers: 1} // so that only the page's own floors refuse a task
	c := &campaign{
		first:  &soothsum.Authority{Floors: lax, Addresses: loopback, Options: soothsum.Options{Dir: firstDir}},
		second: &soothsum.Authority{Floors: lax, Addresses: loopback, Options: soothsum.Options{Dir: secondDir}},
	}
	trusted := c.certify()
	c.first.Page = must(net.Listen("tcp", "127.0.0.1:0"))
	c.first.PageURL = c.host(t, "join.test", c.proxy(c.first.Page.Addr().String()))
	c.second.AdmitFrom = []string{must(c.first.ID(t.Context()))}
	c.first.Partner = []string{serve(t, c.second)}
	c.firstAddress = serve(t, c.first)
	// This is answered once the page is built, which can take longer than a tab waits.
	check(must(http.Head("http://" + c.first.Page.Addr().String())).Body.Close())
	c.browser = startBrowser(t, trusted)
	return c
}

// serve returns the authority's address once it is ready.
func serve(t testing.TB, a *soothsum.Authority) (address string) {
	ready, ended := make(chan struct{}), make(chan error, 1)
	rehearsal.Give(&a.Rehearsal, rehearsal.Script{OnEvent: func(e event.Event) {
		switch e := e.(type) {
		case event.Listening:
			address = e.Address
		case event.AwaitingMembers:
			close(ready)
		}
	}})
	go func() { ended <- a.Serve(t.Context()) }()
	select {
	case err := <-ended:
		t.Fatal(err)
	case <-ready:
		t.Cleanup(func() { check(<-ended) })
	}
	return address
}

// certify has a new certificate authority sign for the test's names, and returns its key's hash.
func (c *campaign) certify() string {
	rootKey, key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "test CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, NotBefore: from, NotAfter: until}
	root = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, root, root, rootKey.Public(), rootKey))))
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "join.test"}, DNSNames: []string{"join.test", "copy.test"}, NotBefore: from, NotAfter: until}
	c.certificate = tls.Certificate{PrivateKey: key, Certificate: [][]byte{must(x509.CreateCertificate(rand.Reader, leaf, root, key.Public(), rootKey)), root.Raw}}
	hash := sha256.Sum256(root.RawSubjectPublicKeyInfo)
	return base64.StdEncoding.EncodeToString(hash[:])
}

// host serves over https, and returns the URL.
func (c *campaign) host(t testing.TB, name string, handler http.Handler) string {
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{c.certificate}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "127.0.0.1", name, 1) + "/"
}

var errDown = errors.New("the proxy is down")

func (c *campaign) proxy(to string) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: to})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.Transport = &http.Transport{DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := net.Dial(network, address)
		return fragile{conn, c}, err
	}}
	proxy.ModifyResponse = func(r *http.Response) error { c.downloaded.Add(max(0, r.ContentLength)); return nil }
	return proxy
}

type fragile struct {
	net.Conn
	*campaign
}

func (f fragile) Write(p []byte) (int, error) {
	const uploadBytes = 3000 // nothing else that a browser sends is as long
	if len(p) > uploadBytes && f.cutUpload.Swap(false) {
		_, _ = f.Conn.Write(p[:len(p)/2])
		f.down.Store(true)
	}
	if f.down.Load() {
		return 0, errors.Join(errDown, f.Close())
	}
	return f.Conn.Write(p)
}

func (c *campaign) link(t testing.TB, page string) string {
	return must(c.first.Invite(t.Context(), soothsum.Invitation{Link: true, PageURL: page}))[0]
}

// post starts a cloud, and returns once it has opened a run. Its results come on the channel, which is closed when it has ended.
func (c *campaign) post(t testing.TB, terms string) <-chan *task.Result {
	return c.postFor(t, terms, nil)
}

// postFor has each run of a recurring task close once its crowd is in, as [rehearsal.Script] describes.
func (c *campaign) postFor(t testing.TB, terms string, crowds map[string]int) <-chan *task.Result {
	dir := t.TempDir()
	check(os.WriteFile(filepath.Join(dir, "task.toml"), []byte(terms), 0o600))
	cloud := &soothsum.Cloud{Task: must(task.Load(filepath.Join(dir, "task.toml"))), Addresses: loopback, Options: soothsum.Options{Dir: dir}}
	for _, a := range []*soothsum.Authority{c.first, c.second} {
		cloud.Invites = append(cloud.Invites, must(a.Invite(t.Context(), soothsum.Invitation{Cloud: true}))...)
	}
	t.Cleanup(func() {
		over := context.WithoutCancel(t.Context())
		check(errors.Join(c.first.Revoke(over, cloud.Invites[0]), c.second.Revoke(over, cloud.Invites[1]))) // which closes any run that is left
	})
	c.cloud = cloud
	return c.startCloud(t, crowds)
}

// startCloud starts the latest, or starts it again.
func (c *campaign) startCloud(t testing.TB, crowds map[string]int) <-chan *task.Result {
	cloud, results, open := c.cloud, make(chan *task.Result, 8), make(chan struct{}, 8)
	cloud.OnResult = func(result *task.Result) error { results <- result; return nil }
	rehearsal.Give(&cloud.Rehearsal, rehearsal.Script{Crowds: crowds, OnEvent: func(e event.Event) {
		if _, ok := e.(event.AwaitingUsers); ok {
			open <- struct{}{}
		}
	}})
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		defer close(results)
		defer close(open)
		if _, err := cloud.Run(ctx); err != nil && ctx.Err() == nil {
			t.Error(err)
		}
	})
	c.stopCloud = func() { stop(); running.Wait() }
	t.Cleanup(c.stopCloud)
	<-open
	return results
}

// uploads are those that the latest cloud holds, as they arrived. It must be idle.
func (c *campaign) uploads(t *testing.T) (uploads [][]byte) {
	copied := filepath.Join(t.TempDir(), "copy")
	check(os.CopyFS(copied, os.DirFS(c.cloud.Dir)))
	store := must(state.Open(copied, "cloud"))
	defer store.Close()
	for _, record := range must(store.Load("")) {
		if strings.Contains(record.Key, "/masked/") {
			uploads = append(uploads, record.Value)
		}
	}
	return uploads
}

// crowd has others upload without a browser, each with a link as its only invite.
func (c *campaign) crowd(t *testing.T, count int, rows func(k int) task.Rows) {
	c.crowdAt(t, home.None, count, rows)
}

// crowdAt gives them all one home.
func (c *campaign) crowdAt(t *testing.T, home string, count int, rows func(k int) task.Rows) {
	var users sync.WaitGroup
	for k := range count {
		user := soothsum.User{Invites: []string{c.link(t, "")}, Readings: rows(k), Home: home, NoWait: true, Options: soothsum.Options{Dir: t.TempDir()}}
		users.Go(func() {
			if _, err := user.Run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	users.Wait()
}
