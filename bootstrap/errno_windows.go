package bootstrap

import "golang.org/x/sys/windows"

// The system's errors that need a cure of their own. Package syscall has the
// Unix names on Windows too, but with invented values that no call returns.
const (
	ErrConnectionRefused  = windows.WSAECONNREFUSED
	ErrNetworkUnreachable = windows.WSAENETUNREACH
	errAddressInUse       = windows.WSAEADDRINUSE
)
