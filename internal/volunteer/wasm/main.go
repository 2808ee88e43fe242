//go:build js

// Wasm is the user as WebAssembly. The page's program.js starts it, and lends it the browser's storage.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"runtime/debug"
	"syscall/js"

	"github.com/soothsum/soothsum/internal/volunteer"
)

func main() {
	// The collector shares the page's one thread, and reading a large file makes much garbage but keeps little.
	debug.SetGCPercent(300)
	page := js.Global().Get("soothsum")
	v, err := volunteer.New(page.Get("link").String(), dial)
	if err != nil {
		page.Call("failed", err.Error())
		return
	}
	interrupt := func() {}
	// do takes a request as JSON, a file's bytes or null, the storage, and a function to call with the view or an error.
	do := js.FuncOf(func(_ js.Value, args []js.Value) any {
		ctx, cancel := context.WithCancel(context.Background())
		interrupt = cancel
		go func() { // a callback must not block
			defer cancel()
			if view, err := answer(ctx, v, args[0].String(), args[1], args[2]); err != nil {
				args[3].Invoke(nil, err.Error())
			} else {
				args[3].Invoke(string(view))
			}
		}()
		return nil
	})
	page.Call("started", v.Folder(), do, js.FuncOf(func(js.Value, []js.Value) any { interrupt(); return nil }))
	select {}
}

func answer(ctx context.Context, v *volunteer.Volunteer, text string, content, storage js.Value) ([]byte, error) {
	var request volunteer.Request
	if err := json.Unmarshal([]byte(text), &request); err != nil {
		return nil, err
	}
	if content.Truthy() {
		request.Content = bytesOf(content)
	}
	store, err := openStore(storage)
	if err != nil {
		return nil, err
	}
	view, err := v.Do(ctx, store, request)
	if err != nil {
		return nil, err
	}
	return json.Marshal(view)
}

func bytesOf(array js.Value) []byte {
	content := make([]byte, array.Length())
	js.CopyBytesToGo(content, array)
	return content
}

func arrayOf(content []byte) js.Value {
	array := js.Global().Get("Uint8Array").New(len(content))
	js.CopyBytesToJS(array, content)
	return array
}

func await(promise js.Value) (value js.Value, err error) {
	settled := make(chan struct{})
	kept := js.FuncOf(func(_ js.Value, args []js.Value) any { value = args[0]; close(settled); return nil })
	defer kept.Release()
	broken := js.FuncOf(func(_ js.Value, args []js.Value) any {
		err = errors.New(js.Global().Call("String", args[0]).String())
		close(settled)
		return nil
	})
	defer broken.Release()
	promise.Call("then", kept, broken)
	<-settled
	return value, err
}
