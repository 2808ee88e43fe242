//go:build !js

package arrival

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/soothsum/soothsum/internal/readings/cells"
)

const (
	// Interval is the time between polls. The usual sensors measure every one to three minutes.
	Interval = time.Minute
	patience = 15 * time.Second
)

// A Sensor is a device that answers an HTTP request with its present readings.
type Sensor struct {
	// name is for messages, since the address may hold a password.
	name, address string
	now           func() time.Time
	client        *http.Client
	// failing says that the last poll failed, and was reported.
	failing bool
}

// NewSensor does not poll yet.
func NewSensor(name, address string, now func() time.Time) *Sensor {
	client := &http.Client{
		// It takes no proxy, which would see the readings. Small devices have few connections to spare.
		Transport:     &http.Transport{DisableKeepAlives: true},
		Timeout:       patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Sensor{name: name, address: address, now: now, client: client}
}

// Poll asks the sensor once, and saves its answer. Of several failures in a row, only the first is reported.
func (s *Sensor) Poll(ctx context.Context, journal *Journal) error {
	answer, err := s.ask(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	switch {
	case err != nil && !s.failing:
		journal.Progress.Printf("warning: the sensor at %s gives no readings: %v; it is tried again every minute", s.name, err)
	case err == nil && s.failing:
		journal.Progress.Printf("the sensor at %s gives readings again", s.name)
	}
	s.failing = err != nil
	if err != nil {
		return fmt.Errorf("the sensor at %s gives no readings: %w", s.name, err)
	}
	journal.add(answer)
	return nil
}

func (s *Sensor) ask(ctx context.Context) (batch, error) {
	text, err := s.fetch(ctx)
	if err != nil {
		return batch{}, err
	}
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	b := batch{origin: s.name, at: s.now()}
	switch {
	case bareNumber.Match(text):
		b.heading = numbersHeading
		b.lines = fmt.Appendf(nil, "%s;%s\n", stamp(b.at), text)
		return b, nil
	case !startsAsJSON(text):
		return b, errors.New("its answer is not JSON: give the address of its data, " +
			"which may end in /data.json, /measures/current or /json")
	}
	b.lines, err = stampJSON(cells.WithNulls(text), b.at)
	if err != nil { // its message would quote the answer
		return b, errors.New("its answer is not valid JSON")
	}
	return b, nil
}

func (s *Sensor) fetch(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.address, nil)
	if err != nil {
		return nil, errors.New("that is not a valid address")
	}
	request.Header.Set("Accept", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return nil, causeOf(err)
	}
	defer response.Body.Close()
	if status := response.StatusCode; status != http.StatusOK {
		return nil, fmt.Errorf("it answers %d %s%s", status, http.StatusText(status), adviceFor(status))
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxRowBytes+1))
	if err != nil {
		return nil, causeOf(err)
	}
	if len(text) > maxRowBytes {
		return nil, fmt.Errorf("its answer is larger than the limit of %d KiB", maxRowBytes>>10)
	}
	return text, nil
}

func adviceFor(status int) string {
	switch {
	case status == http.StatusUnauthorized:
		return ": put its user and password in the address, as in http://USER:PASSWORD@HOST/"
	case status/100 == 3:
		return ", and redirects are not followed: give the address that it leads to"
	}
	return ""
}

// causeOf leaves out the address and the answer, both of which the client's errors can quote.
func causeOf(err error) error {
	if timeout, is := errors.AsType[net.Error](err); is && timeout.Timeout() {
		return fmt.Errorf("it has not answered within %s", patience)
	}
	if lookup, is := errors.AsType[*net.DNSError](err); is {
		return fmt.Errorf("its name cannot be looked up (%s): give its IP address", lookup.Err)
	}
	if failure, is := errors.AsType[*net.OpError](err); is {
		return failure.Err
	}
	if certificate, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return certificate
	}
	return errors.New("its answer is cut short, or is not HTTP")
}
