//go:build js

package main

import (
	"context"
	"errors"
	"net"
	"syscall/js"
)

// dial opens a WebSocket through the page, and joins it to a pipe, which has the deadlines that libp2p needs.
// The libraries that do this bring net/http with them, and a larger download.
func dial(ctx context.Context, url string) (net.Conn, error) {
	socket := js.Global().Get("soothsum").Call("dial", url)
	hangUp := func() { socket.Call("close") }
	defer context.AfterFunc(ctx, hangUp)()
	if opened, err := await(socket.Get("opened")); err != nil || !opened.Bool() {
		return nil, errors.New("no connection")
	}
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		for message, _ := await(socket.Call("receive")); message.Truthy(); message, _ = await(socket.Call("receive")) {
			if _, err := far.Write(bytesOf(message)); err != nil {
				return
			}
		}
	}()
	go func() {
		defer hangUp()
		for chunk := make([]byte, 64<<10); ; {
			size, err := far.Read(chunk)
			if err != nil {
				return
			}
			socket.Call("send", arrayOf(chunk[:size]))
		}
	}()
	return near, nil
}
