//go:build amd64 || arm64

package main

import (
	"reflect"
	"syscall"
	"unsafe"
)

// exitOnAbort makes SIGABRT end the process with exitCrashed. It takes a handler of our
// own, since the runtime raises the signal once it has stopped all goroutines, and
// os/signal needs one. recover would miss libraries' goroutines and fatal errors.
func exitOnAbort() {
	const onStack, hasRestorer, maskSize = 0x08000000, 0x04000000, 8
	handler := reflect.ValueOf(abortHandler).Pointer()
	action := struct{ handler, flags, restorer, mask uintptr }{handler, onStack | hasRestorer, handler, 0}
	// If this fails, the signal itself ends the process.
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(syscall.SIGABRT), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
}

// abortHandler runs outside any goroutine, so it can do no more than one system call.
//
//go:nosplit
//go:norace
func abortHandler() { _, _, _ = syscall.RawSyscall(syscall.SYS_EXIT_GROUP, exitCrashed, 0, 0) }
