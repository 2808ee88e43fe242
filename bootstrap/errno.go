//go:build !windows

package bootstrap

import "syscall"

// The system's errors that need a cure of their own.
const (
	ErrConnectionRefused  = syscall.ECONNREFUSED
	ErrNetworkUnreachable = syscall.ENETUNREACH
	errAddressInUse       = syscall.EADDRINUSE
)
