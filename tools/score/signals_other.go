//go:build !unix

package main

import "syscall"

// No signal pauses a process here, and sending this one is an error.
const pauseSignal, resumeSignal = syscall.Signal(-1), syscall.Signal(-1)
