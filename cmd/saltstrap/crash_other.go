//go:build !linux || !(amd64 || arm64)

package main

// exitOnAbort leaves a crash to end the process by SIGABRT.
func exitOnAbort() {}
