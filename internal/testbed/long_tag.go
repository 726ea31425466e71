//go:build long

package testbed

func init() { Long = true }
